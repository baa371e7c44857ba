// Newton steps from a guess made with integer arithmetic, so the slot has a true integer user.
#include "../include/kernel.h"

KERNEL inverse_root(global float *values) {
    float x = __builtin_fabsf(values[item()]) + 0.01f;
    word guess = 0x5f376000 - (store_float(x) >> 1);
    _Pragma("nounroll") for (int i = 0; i < STEPS; i++) {
        float y = load_float(guess);
        word better = store_float(y * (1.5f - 0.5f * x * y * y));
#ifdef UNTIL_SETTLED
        if (better >> 8 == guess >> 8) break;
#endif
        guess = better;
    }
    values[item()] = load_float(guess);
}
