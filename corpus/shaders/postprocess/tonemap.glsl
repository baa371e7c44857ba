// The last pass of a frame: from scene light to display colour.
#include "../include/math.glsl"
#include "../include/noise.glsl"
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;
layout(binding = 0) uniform sampler2D scene;
layout(binding = 1) uniform sampler2D bloom;
layout(binding = 2) uniform sampler3D grading;
layout(binding = 3) uniform Film { float exposure; float bloom_strength; float vignette; float grain; };

float reinhard(float x) { return x / (1.0 + x); }
float filmic(float x) { return saturate(x * (2.4 * x + 0.04) / (x * (2.35 * x + 0.6) + 0.15)); }

float toe_and_shoulder(float x) {
    if (x < 0.1) x = 5.0 * x * x + 0.05;
    if (x > 0.7) x = 1.0 - 0.09 / (x - 0.4);
    return x;
}

float knee(float x) {
    if (x > 0.8) x = min(0.8 + (x - 0.8) * 0.25, 1.0);
    return x;
}

void main() {
    vec3 c = texture(scene, uv).rgb * exposure;
#ifdef BLOOM
    c += texture(bloom, uv).rgb * bloom_strength;
#endif
#ifdef VIGNETTE
    float outside = dot(uv - 0.5, uv - 0.5) - 0.1, shade = 1.0;
    if (outside > 0.0) shade -= outside * outside * vignette;
    c *= shade;
#endif
    c = vec3(CURVE(c.r), CURVE(c.g), CURVE(c.b));
#ifdef GRADE
    c = texture(grading, c * (31.0 / 32.0) + 0.5 / 32.0).rgb;
#endif
#ifdef SRGB
    c = vec3(encode_srgb(c.r), encode_srgb(c.g), encode_srgb(c.b));
#endif
#ifdef GRAIN
    c += (hash(gl_FragCoord.xy) - 0.5) * grain;
#endif
    color = vec4(c, luminance(c));
}
