// Turns a decoded video frame into RGB.
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;
layout(binding = 0) uniform sampler2D planes[3];
layout(binding = 1) uniform Format { mat3 to_rgb; vec2 key; float tolerance; bool limited_range; };

float hybrid_log_to_linear(float signal) {
    if (signal <= 0.5) return signal * signal / 3.0;
    return (exp((signal - 0.55991) / 0.17883) + 0.28467) / 12.0;
}

void main() {
    float luma = texture(planes[0], uv).r;
#ifdef INTERLEAVED
    vec2 chroma = texture(planes[1], uv).rg - 0.5;
#else
    vec2 chroma = vec2(texture(planes[1], uv).r, texture(planes[2], uv).r) - 0.5;
#endif
    bool limited = limited_range;
    if (limited) luma = (luma - 16.0 / 255.0) * (255.0 / 219.0);
    if (limited) chroma *= 255.0 / 224.0;
    color = vec4(to_rgb * vec3(luma, chroma), 1.0);
#ifdef HYBRID_LOG
    for (int i = 0; i < 3; i++) color[i] = hybrid_log_to_linear(color[i]);
#endif
#ifdef CHROMA_KEY
    float difference = distance(chroma, key) - tolerance;
    if (difference < 0.1) color.a = max(difference * 10.0, 0.0);
    if (difference < 0.1) color.g = min(color.g, 0.5 * (color.r + color.b));
#endif
}
