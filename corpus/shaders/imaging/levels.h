// Stretches the contrast of 8-bit pixels.
#include "../include/kernel.h"

INLINE uchar stretch(uchar level, int black, int gain) {
    int value = (level - black) * (gain & 1023) >> 8;
#ifdef SOFT
    if (value > 224) value = 224 + ((value - 224) >> 2);
#endif
    if (value < 0) value = 0;
    if (value > 255) value = 255;
    return value;
}

KERNEL levels(global uchar4 *pixels, uchar black, int gain) {
    uchar4 p = pixels[item()];
    pixels[item()] = (uchar4)(stretch(p.x, black, gain), stretch(p.y, black, gain), stretch(p.z, black, gain), p.w);
}
