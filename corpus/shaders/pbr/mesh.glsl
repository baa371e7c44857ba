// Places a static mesh in the world.
#include "../include/math.glsl"
layout(location = 0) in vec3 in_position;
layout(location = 1) in vec3 in_normal;
layout(location = 2) in vec4 in_tangent;
layout(location = 3) in vec2 in_uv;
layout(location = 0) out vec3 position;
layout(location = 1) out vec3 normal;
layout(location = 2) out vec4 tangent;
layout(location = 3) out vec2 uv;
layout(location = 4) out vec4 previous_clip;
layout(binding = 0) uniform View {
    mat4 view_projection; mat4 previous_view_projection; mat4 object; vec3 wind; float time;
};
layout(binding = 1) readonly buffer Instances { mat4 instances[]; };

void main() {
#ifdef INSTANCED
    mat4 model = instances[gl_InstanceIndex];
#else
    mat4 model = object;
#endif
    vec3 world = (model * vec4(in_position, 1.0)).xyz;
#ifdef WIND
    float sway = 0.0;
    if (in_position.y > 0.5) sway = square(in_position.y - 0.5) * 0.3;
    world += wind * sway * sin(time + world.x);
#endif
#ifdef PACKED_NORMAL
    normal = mat3(model) * decode_octahedral(in_normal.xy);
#else
    normal = mat3(model) * in_normal;
#endif
#ifdef TANGENTS
    tangent = vec4(mat3(model) * in_tangent.xyz, in_tangent.w);
#endif
#ifdef MOTION
    previous_clip = previous_view_projection * vec4(world, 1.0);
#endif
    position = world;
    uv = in_uv;
    gl_Position = view_projection * vec4(world, 1.0);
}
