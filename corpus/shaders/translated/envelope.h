// An envelope follower that records each attack. Its level lives in an untyped slot.
#include "../include/kernel.h"

KERNEL envelope(global const float *samples, global float *attacks, global float *levels, float release, uint blocks) {
    word level = store_float(levels[item()]);
    for (uint block = 0; block <= (blocks & 3); block++) {
        UNROLL(FACTOR)
        for (uint i = 0; i < FACTOR; i++) {
            float sample = samples[item() + block * FACTOR + i];
            if (sample > load_float(level)) {
                attacks[item()] = sample - load_float(level);
                level = store_float(sample * release);
            }
        }
    }
    levels[item()] = load_float(level);
}
