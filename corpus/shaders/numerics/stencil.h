// A one-dimensional stencil over a tile in local memory, mirrored at the tile's ends.
#include "../include/kernel.h"

KERNEL stencil(global const float *before, global float *after, constant float *weights) {
    local float tile[64];
    tile[lane()] = before[item()];
    workgroup_barrier();
    float sum = 0.0f;
    UNROLL(8)
    for (int offset = -RADIUS; offset <= RADIUS; offset++) {
        int at = lane() + offset;
        if (offset < 0 && at < 0) at = -at;
        if (offset > 0 && at > 63) at = 126 - at;
        sum += tile[at] * weights[offset + RADIUS];
    }
    after[item()] = sum;
}
