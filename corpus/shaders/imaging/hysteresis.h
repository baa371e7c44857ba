// Classes each gradient as a weak or a strong edge, and leaves the rest alone.
#include "../include/kernel.h"

KERNEL hysteresis(global const float2 *gradients, global float *edges, float low, float high) {
    float2 gradient = gradients[item()];
    global float *edge = edges + item();
    float strength = gradient.x * gradient.x + gradient.y * gradient.y;
#ifdef SCALED
    if (strength > low) *edge = (strength - low) * (high - low) * 0.5f;
    if (strength > high) *edge = strength - high;
#else
    if (strength > low) *edge = 0.5f;
    if (strength > high) *edge = 1.0f;
#endif
}
