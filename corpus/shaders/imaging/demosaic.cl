// Interpolates green along the smoother direction of a Bayer mosaic that is 16 pixels wide.
#include "../include/kernel.h"

KERNEL demosaic(global const ushort *mosaic, global ushort *green) {
    global const ushort *centre = mosaic + item() + 16;
    int value = centre[0];
    if ((item() ^ item() >> 4) & 1) {
        int west = centre[-1], east = centre[1], north = centre[-16], south = centre[16];
        if (__builtin_abs(west - east) < __builtin_abs(north - south)) value = (west + east + 1) >> 1;
        else value = (north + south + 1) >> 1;
    }
    green[item()] = value;
}
