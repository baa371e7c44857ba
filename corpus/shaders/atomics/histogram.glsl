// A luminance histogram, for automatic exposure.
#include "../include/math.glsl"
layout(local_size_x = 64) in;

layout(binding = 0) readonly buffer Pixels { vec4 pixels[]; };
layout(binding = 1) buffer Histogram { uint bins[64]; };
layout(binding = 2) uniform Range { float offset; float scale; };
shared uint staged[64];

uint bin_of(float level) {
#ifdef LOGARITHMIC
    if (level < 0.001) return 0;
    level = log2(level);
#endif
    return uint(saturate(level * scale + offset) * 62.0 + 1.0);
}

void main() {
    uint lane = gl_LocalInvocationID.x;
    uint bin = bin_of(luminance(pixels[gl_GlobalInvocationID.x].rgb));
    uint weight = 1;
#ifdef CENTRE_WEIGHTED
    if (lane - 16u < 32u) weight = 2u + (min(lane, 63u - lane) >> 3);
#endif
#ifdef STAGED
    staged[lane] = 0;
    barrier();
    atomicAdd(staged[bin], weight);
    barrier();
    if (staged[lane] != 0) atomicAdd(bins[lane], staged[lane]);
#else
    atomicAdd(bins[bin], weight);
#endif
}
