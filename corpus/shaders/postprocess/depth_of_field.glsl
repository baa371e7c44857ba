// Gathers the neighbours whose circle of confusion covers this pixel.
layout(location = 0) in vec2 uv;
layout(location = 0) out vec3 color;
layout(binding = 0) uniform sampler2D color_and_depth;
layout(binding = 1) uniform Lens { vec2 texel; float focus; float far_scale; float near_scale; };

float confusion(float depth) {
    float size = max(depth - focus, 0.0) * far_scale;
#ifdef NEAR_FIELD
    if (depth < focus) size = (focus - depth) * near_scale;
#endif
    return size * 16.0;
}

void main() {
    vec4 centre = texture(color_and_depth, uv);
    vec4 sum = vec4(centre.rgb, 1.0);
    float own = confusion(centre.a);
    for (int i = 1; i < TAPS; i++) {
        float radius = sqrt(float(i));
        vec4 tap = textureLod(color_and_depth, uv + vec2(cos(i * 2.4), sin(i * 2.4)) * radius * texel, 0.0);
        float size = confusion(tap.a);
        if (tap.a > centre.a) size = min(size, own * 2.0);
        if (size > radius) sum += vec4(tap.rgb, 1.0);
    }
    color = sum.rgb / sum.a;
}
