// Bounds the light that passes with Chebyshev's inequality.
layout(location = 0) in vec4 light_clip;
layout(location = 0) out float lit;
layout(binding = 0) uniform sampler2D moment_map;
layout(binding = 1) uniform Filter { float least_variance; float bleeding; vec2 exponents; };

float upper_bound(vec2 moments, float depth) {
    float variance = max(moments.y - moments.x * moments.x, least_variance);
    float behind = depth - moments.x, bound = 1.0;
    if (behind > 0.0) bound = variance / (variance + behind * behind);
#ifdef REDUCE_BLEEDING
    float cut = bleeding;
    if (bound > cut) bound = (bound - cut) * (1.0 + cut);
    else bound = 0.0;
#endif
    return bound;
}

void main() {
    vec3 at = light_clip.xyz / light_clip.w;
    vec4 moments = texture(moment_map, at.xy);
#ifdef EXPONENTIAL
    lit = min(upper_bound(moments.xy, exp(exponents.x * at.z)), upper_bound(moments.zw, -exp(-exponents.y * at.z)));
#else
    lit = upper_bound(moments.xy, at.z);
#endif
}
