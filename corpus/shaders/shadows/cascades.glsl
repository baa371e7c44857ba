// Picks a cascade by view depth and looks the sun's shadow up in it.
layout(location = 0) in vec4 light_position_and_depth;
layout(location = 0) out vec4 mask;
layout(binding = 0) uniform sampler2DArrayShadow shadow_maps;
layout(binding = 1) uniform Cascades { vec4 splits; vec4 offset_and_scale[4]; vec4 biases; float texel; float fade; };

void main() {
    float depth = light_position_and_depth.w;
    int cascade = 0;
    for (int i = 0; i < CASCADES - 1; i++) {
        if (depth > splits[i]) cascade = i + 1;
    }
    float bias[4] = float[](biases.x, biases.y, biases.z, biases.w);
    vec3 at = light_position_and_depth.xyz * offset_and_scale[cascade].w + offset_and_scale[cascade].xyz;
    vec4 lookup = vec4(at.xy, cascade, at.z - bias[cascade]);
#ifdef PCF
    float lit = 0.0;
    for (int y = 0; y < 2; y++) {
        for (int x = 0; x < 2; x++) lit += 0.25 * texture(shadow_maps, lookup + vec4(x - 0.5, y - 0.5, 0, 0) * texel);
    }
#else
    float lit = texture(shadow_maps, lookup);
#endif
#ifdef FADE
    if (depth > splits.w) lit = min(lit + (depth - splits.w) * fade, 1.0);
#endif
    mask = vec4(lit);
#ifdef TINT
    vec2 tints[4] = vec2[](vec2(1.0, 0.2), vec2(0.2, 1.0), vec2(0.6, 0.6), vec2(0.2, 0.2));
    mask.rg *= tints[cascade];
#endif
}
