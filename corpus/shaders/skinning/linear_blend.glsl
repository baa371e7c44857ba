// Linear blend skinning, with a palette of 3x4 matrices.
layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in uvec4 joints;
layout(location = 3) in vec4 weights;
layout(location = 0) out vec3 world_normal;
layout(binding = 0) uniform Pose { mat4 view_projection; float outline; mat3x4 palette[32]; };

void main() {
    mat3x4 skin = palette[joints.x & 31u] * weights.x;
    for (int i = 1; i < INFLUENCES; i++) {
#ifdef SKIP_ZERO
        if (weights[i] <= 0.0) break;
#endif
        skin += palette[joints[i] & 31u] * weights[i];
    }
    vec3 world = vec4(position, 1.0) * skin;
#ifndef DEPTH_ONLY
    world_normal = normalize(vec4(normal, 0.0) * skin);
#endif
#ifdef OUTLINE
    world += world_normal * outline;
#endif
    gl_Position = view_projection * vec4(world, 1.0);
}
