// Anisotropic highlights along a strand.
#include "../include/math.glsl"
layout(location = 0) in vec4 tangent_and_coverage;
layout(location = 1) in vec3 to_eye;
layout(location = 2) in vec3 shadow_position;
layout(location = 0) out vec4 color;
layout(binding = 0) uniform Hair { vec3 to_light; float shift; vec3 pigment; float gloss; };
layout(binding = 1) uniform sampler2D opacity_layers;

float lobe(float cosine, float exponent) {
    float strength = pow(saturate(1.0 - cosine * cosine), exponent);
    if (cosine < 0.0) strength *= 1.0 + cosine;
    return strength;
}

void main() {
    vec3 tangent = normalize(tangent_and_coverage.xyz);
    float cosine = dot(tangent, normalize(to_light + to_eye));
    vec3 light = pigment * sqrt(saturate(1.0 - square(dot(tangent, to_light)))) + lobe(cosine + shift, gloss);
#ifdef SECOND_LOBE
    light += pigment * lobe(cosine - 1.5 * shift, gloss * 0.25);
#endif
#ifdef DEEP_SHADOW
    vec4 layers = texture(opacity_layers, shadow_position.xy);
    float opacity[5] = float[](0.0, layers.x, layers.y, layers.z, layers.w);
    float depth = clamp(shadow_position.z * 4.0, 0.0, 3.99);
    light *= exp(-mix(opacity[int(depth)], opacity[int(depth) + 1], fract(depth)));
#endif
    color = vec4(light, tangent_and_coverage.w);
}
