// Sums the values that a mask selects. The total lives in an untyped slot.
#include "../include/kernel.h"

KERNEL masked_sum(global const float *values, global const uint *masks, global float *totals, uint rounds) {
    word total = store_float(0.0f);
    for (uint round = 0; round <= (rounds & 3); round++) {
        uint mask = masks[item() + round];
        global const float *row = values + item() + round * FACTOR;
        UNROLL(FACTOR)
        for (uint i = 0; i < FACTOR; i++) {
            if (mask & 1u << i) total = store_float(load_float(total) + row[i]);
        }
    }
    totals[item()] = load_float(total);
}
