// The CRC-32 of each four-pixel run, a bit at a time.
#include "../include/kernel.h"

KERNEL checksum(global const uchar *pixels, global uint *checksums) {
    uint crc = ~0u;
    _Pragma("nounroll") for (int i = 0; i < 4; i++) {
        crc ^= pixels[item() * 4 + i];
        UNROLL(FACTOR)
        for (int bit = 0; bit < 8; bit++) {
            if (crc & 1) crc = crc >> 1 ^ 0xedb88320;
            else crc >>= 1;
        }
    }
    checksums[item()] = ~crc;
}
