// One partial dot product for each workgroup.
#include "../include/kernel.h"

KERNEL dot_product(global const float *a, global const float *b, global float *partial_sums) {
    local float sums[64];
    sums[lane()] = a[item()] * b[item()];
    _Pragma("nounroll") for (uint stride = 32; stride > 0; stride >>= 1) {
        workgroup_barrier();
        if (lane() < stride) sums[lane()] += sums[lane() + stride];
    }
    if (lane() == 0) partial_sums[group()] = sums[0];
}
