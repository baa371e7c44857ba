// Generates heights from octaves of lattice noise.
#include "../include/noise.glsl"
layout(local_size_x = 64) in;

layout(binding = 0) writeonly buffer Heights { float heights[]; };
layout(binding = 1) uniform World { uint seed; float sea_level; };

float lattice(uint cell) { return float(scramble(cell + seed) >> 8) / 16777216.0; }

void main() {
    float x = gl_GlobalInvocationID.x / 64.0, amplitude = 0.5, height = 0.0;
    for (int octave = 0; octave < OCTAVES; octave++) {
        float n = mix(lattice(uint(x)), lattice(uint(x) + 1u), smoothstep(0.0, 1.0, fract(x)));
#ifdef RIDGED
        if (n > 0.5) n = 2.0 - 2.0 * n;
        else n *= 2.0;
#endif
        height += n * amplitude;
        x *= 2.0;
        amplitude *= 0.5;
    }
#ifdef TERRACED
    if (height > sea_level) height = floor(height * 16.0) * 0.0625;
#endif
    heights[gl_GlobalInvocationID.x] = height;
}
