// Runs a short program of arithmetic on an untyped accumulator.
#include "../include/kernel.h"

KERNEL evaluate(global const uchar *opcodes, global const float *operands, global word *accumulators) {
    word accumulator = accumulators[item()];
    _Pragma("nounroll") for (uint pc = 0; pc < 8; pc++) {
        float operand = operands[item() + pc];
        switch (opcodes[pc] & 3) {
        case 0: accumulator = store_float(load_float(accumulator) + operand); break;
        case 1: accumulator = store_float(load_float(accumulator) * operand); break;
        case 2: accumulator = store_float(__builtin_fmaxf(load_float(accumulator), operand)); break;
        }
    }
    accumulators[item()] = accumulator;
}
