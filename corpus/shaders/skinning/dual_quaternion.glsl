// Dual-quaternion skinning, which keeps the volume of twisted joints.
#include "../include/math.glsl"
layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in uvec4 joints;
layout(location = 3) in vec4 weights;
layout(location = 0) out vec3 world_normal;
layout(binding = 0) uniform Pose { mat4 view_projection; mat2x4 palette[32]; };

void main() {
    mat2x4 first = palette[joints.x & 31u];
    mat2x4 blend = first * weights.x;
    for (int i = 1; i < INFLUENCES; i++) {
        mat2x4 joint = palette[joints[i] & 31u];
        float weight = weights[i];
        if (dot(joint[0], first[0]) < 0.0) weight = -weight;
        blend += joint * weight;
    }
    blend /= length(blend[0]);
    vec4 real = blend[0], dual = blend[1];
    vec3 translation = 2.0 * (real.w * dual.xyz - dual.w * real.xyz + cross(real.xyz, dual.xyz));
    world_normal = rotate(real, normal);
    gl_Position = view_projection * vec4(rotate(real, position) + translation, 1.0);
}
