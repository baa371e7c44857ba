// A sum of trochoidal waves.
layout(location = 0) in vec3 position_and_depth;
layout(location = 0) out vec4 normal_and_foam;
layout(binding = 0) uniform Sea { mat4 view_projection; vec4 waves[4]; float time; float choppiness; };

void main() {
    vec3 p = vec3(position_and_depth.x, 0.0, position_and_depth.y), n = vec3(0, 1, 0);
    for (int i = 0; i < WAVES; i++) {
        vec2 direction = waves[i].xy;
        float amplitude = waves[i].z, phase = dot(direction, position_and_depth.xy) + waves[i].w * time;
#ifdef SHALLOWS
        float depth = position_and_depth.z;
        if (depth < 1.0) amplitude *= depth * (2.0 - depth);
#endif
        vec2 swing = amplitude * vec2(cos(phase), sin(phase));
        p += vec3(direction * swing.x * choppiness, swing.y).xzy;
        n -= vec3(direction * swing.x, swing.y * choppiness).xzy;
    }
    float foam = 0.0;
    if (n.y < 0.6) foam = (0.6 - n.y) * 2.5;
    normal_and_foam = vec4(n, foam);
    gl_Position = view_projection * vec4(p, 1.0);
}
