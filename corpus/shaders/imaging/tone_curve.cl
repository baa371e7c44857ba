// A piecewise linear curve through five control points, held in a private array.
#include "../include/kernel.h"

KERNEL tone_curve(global float *pixels, float shadows, float midtones, float highlights) {
    float points[5];
    points[0] = 0.0f;
    points[1] = shadows;
    points[2] = midtones;
    points[3] = highlights;
    points[4] = 1.0f;
    float x = __builtin_fminf(__builtin_fmaxf(pixels[item()], 0.0f), 0.999f) * 4.0f;
    int segment = (int)x;
    pixels[item()] = points[segment] + (points[segment + 1] - points[segment]) * (x - segment);
}
