// The larger real root of each quadratic. Degenerate equations overwrite it.
#include "../include/kernel.h"

KERNEL quadratic_roots(global const float4 *coefficients, global float *roots) {
    float4 c = coefficients[item()];
    global float *root = roots + item();
    float discriminant = c.y * c.y - 4.0f * c.x * c.z;
    float width = __builtin_amdgcn_sqrtf(__builtin_fabsf(discriminant));
    float scale = __builtin_amdgcn_rcpf(2.0f * c.x), linear = __builtin_amdgcn_rcpf(c.y);
    bool is_linear = __builtin_fabsf(c.x) < 0.05f;
    if (discriminant >= 0.0f) *root = (width - c.y) * scale;
    if (is_linear) *root = -c.z * linear;
}
