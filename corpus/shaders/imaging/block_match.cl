// The first horizontal shift at which a block of eight pixels matches the reference closely enough.
#include "../include/kernel.h"

KERNEL block_match(global const uchar *frame, global const uchar *reference, global int *shifts, uchar tolerance) {
    _Pragma("nounroll") for (int shift = 0; shift < 8; shift++) {
        int error = 0;
        _Pragma("nounroll") for (int x = 0; error <= tolerance * 4; x++) {
            if (x == 8) {
                shifts[item()] = shift;
                return;
            }
            error += __builtin_abs(frame[item() + x] - reference[item() + x + shift]);
        }
    }
    shifts[item()] = -1;
}
