// One direction of a separable Gaussian blur.
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;
layout(binding = 0) uniform sampler2D image;
layout(push_constant) uniform Pass { vec2 stride; int radius; float edge; };

void main() {
#ifdef BILATERAL
    float depth = texture(image, uv).a;
#endif
    vec4 sum = vec4(0.0);
    for (int i = -RADIUS; i <= RADIUS; i++) {
        vec4 tap = textureLod(image, uv + stride * i, 0.0);
        float weight = exp(-2.0 * i * i / (RADIUS * RADIUS));
#ifdef BILATERAL
        float gap = abs(tap.a - depth);
        if (gap > edge) weight *= max(1.0 - gap * 4.0, 0.0);
#endif
        sum += vec4(tap.rgb, 1.0) * weight;
    }
    color = sum / sum.a;
}
