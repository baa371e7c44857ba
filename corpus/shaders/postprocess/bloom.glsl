// Halves the picture. The first level also picks out what is bright.
#include "../include/math.glsl"
layout(location = 0) in vec2 uv;
layout(location = 0) out vec3 color;
layout(binding = 0) uniform sampler2D image;
layout(push_constant) uniform Pass { vec2 texel; float threshold; float knee; };

vec3 tap(vec2 offset) {
    vec3 c = texture(image, uv + offset * texel).rgb;
#ifdef FIREFLIES
    c /= 1.0 + luminance(c);
#endif
    return c;
}

void main() {
    color = (tap(vec2(-1, -1)) + tap(vec2(1, -1)) + tap(vec2(-1, 1)) + tap(vec2(1, 1))) * 0.25;
#ifdef THRESHOLD
    float brightest = max(color.r, max(color.g, color.b));
    float excess = max(brightest - threshold, 0.0), width = knee;
    if (excess < width) excess = excess * excess * 0.5;
    else excess -= width * 0.5;
    color *= excess / max(brightest, 0.0001);
#endif
}
