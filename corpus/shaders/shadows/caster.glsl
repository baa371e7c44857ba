// Draws into a shadow map. Casters in front of the near plane are flattened onto it.
layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(binding = 0) uniform Light { mat4 to_light; vec3 direction; float bias; float far; };

void main() {
    vec3 moved = position;
#ifdef NORMAL_BIAS
    float facing = dot(normal, direction), push = bias;
    if (facing < 0.9) push *= 1.0 + 4.0 * (0.9 - facing);
    moved -= normal * push;
#endif
    vec4 clip = to_light * vec4(moved, 1.0);
#ifdef PARABOLOID
    float reach = length(clip.xyz);
    clip = vec4(clip.xy / (reach + clip.z), reach / far, 1.0);
#endif
    if (clip.z < 0.0) clip.z = 0.0;
    gl_Position = clip;
}
