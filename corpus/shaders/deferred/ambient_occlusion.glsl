// Screen-space ambient occlusion from a spiral of depth samples.
#include "../include/noise.glsl"
layout(location = 0) in vec2 uv;
layout(location = 0) out float openness;
layout(binding = 0) uniform sampler2D linear_depth;
layout(binding = 1) uniform Kernel { float radius; float bias; float range; };

void main() {
    float centre = texture(linear_depth, uv).r;
    float angle = hash(gl_FragCoord.xy) * 6.283;
    vec2 arm = vec2(cos(angle), sin(angle)) * radius / centre;
    float blocked = 0.0;
    for (int i = 1; i <= TAPS; i++) {
        arm = mat2(-0.737, 0.675, -0.675, -0.737) * arm;
        float above = centre - bias - textureLod(linear_depth, uv + arm * (float(i) / TAPS), 0.0).r;
#ifdef RANGE_CHECK
        if (above > 0.0) blocked += max(1.0 - above * range, 0.0);
#else
        if (above > 0.0) blocked += 1.0;
#endif
    }
    openness = 1.0 - blocked / TAPS;
}
