// Glyphs from a distance-field atlas.
layout(location = 0) in vec2 uv;
layout(location = 1) in vec4 ink;
layout(location = 0) out vec4 color;
layout(binding = 0) uniform sampler2D atlas;
layout(binding = 1) uniform Style { vec4 outline_color; vec2 shadow_offset; float outline; float weight; };

float field(vec2 at) {
    vec3 texel = texture(atlas, at).rgb;
#ifdef MULTICHANNEL
    return max(min(texel.r, texel.g), min(max(texel.r, texel.g), texel.b)) - weight;
#else
    return texel.r - weight;
#endif
}

void main() {
    float inside = field(uv), pixel = fwidth(inside);
    // Small text is thickened, or its stems would fade.
    if (pixel > 0.1) inside += min(pixel - 0.1, 0.2) * 0.3;
    color = ink * smoothstep(-pixel, pixel, inside);
#ifdef OUTLINE
    color += outline_color * smoothstep(-pixel, pixel, inside + outline) * (1.0 - color.a);
#endif
#ifdef DROP_SHADOW
    color.a += smoothstep(-0.2, 0.2, field(uv - shadow_offset)) * (1.0 - color.a) * 0.5;
#endif
}
