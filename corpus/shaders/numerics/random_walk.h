// Prices an option along one path, drawn from a 64-bit congruential generator.
#include "../include/kernel.h"

KERNEL random_walk(global const ulong *seeds, global float *payoffs, float volatility, float strike, float floor) {
    ulong state = seeds[item()];
    float price = 1.0f;
    _Pragma("nounroll") for (int day = 0; day < 12; day++) {
        state = state * 6364136223846793005ul + 1;
        price += price * volatility * ((float)(uint)(state >> 40) * 0x1p-24f - 0.5f);
#ifdef BARRIER
        if (price < floor) {
            payoffs[item()] = 0.0f;
            return;
        }
#endif
    }
    float payoff = 0.0f;
    if (price > strike) payoff = (price - strike) * 0.98f;
    payoffs[item()] = payoff;
}
