// y = a x + y, with the shortcuts that BLAS libraries take.
#include "../include/kernel.h"

KERNEL axpy(global const VALUE *x, global VALUE *y, float a, float b, uint count) {
    if (item() >= count) return;
    VALUE result = x[item()];
    if (a != 1.0f) result *= a;
    if (b != 0.0f) result += b * y[item()];
    y[item()] = result;
}
