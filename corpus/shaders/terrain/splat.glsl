// Blends ground materials by a weight map.
layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 0) out vec4 color;
layout(binding = 0) uniform sampler2D weight_map;
layout(binding = 1) uniform sampler2DArray layers;
layout(binding = 2) uniform Ground { vec4 tiling; vec4 glossiness; vec3 to_sun; float sea_level; };

void main() {
    vec4 weights = texture(weight_map, position.xz / 4096.0);
#ifdef DOMINANT
    int best = 0;
    for (int i = 1; i < LAYERS; i++) {
        if (weights[i] > weights[best]) best = i;
    }
    float scales[4] = float[](tiling.x, tiling.y, tiling.z, tiling.w);
    float glosses[4] = float[](glossiness.x, glossiness.y, glossiness.z, glossiness.w);
    float scale = scales[best], gloss = glosses[best];
    color = vec4(texture(layers, vec3(position.xz * scale, best)).rgb, gloss);
#else
    color = vec4(0.0);
    for (int i = 0; i < LAYERS; i++) color += texture(layers, vec3(position.xz * tiling[i], i)) * weights[i];
#endif
#ifdef CLIFFS
    vec2 side = abs(normal.x) > abs(normal.z) ? position.zy : position.xy;
    color = mix(texture(layers, vec3(side * tiling.w, 3)), color, smoothstep(0.5, 0.7, normal.y));
#endif
#ifdef SHORE
    float above = position.y - sea_level;
    bool wet = above < 0.5;
    if (wet) color.rgb *= 0.6 + 0.8 * max(above, 0.0);
    if (wet) color.a = 1.0 - above * (1.0 - color.a);
#endif
    color.rgb *= max(dot(normalize(normal), to_sun), 0.1);
}
