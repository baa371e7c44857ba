// Composites visible layers front to back, with luminance and transmittance in two untyped slots.
#include "../include/kernel.h"

KERNEL blend_layers(global const float2 *layers, global float2 *pixels, uint visible, uint groups) {
    word light = store_float(0.0f), clear = store_float(1.0f);
    for (uint first = 0; first <= (groups & 3) * FACTOR; first += FACTOR) {
        UNROLL(FACTOR)
        for (uint i = 0; i < FACTOR; i++) {
            if (visible >> (first + i) & 1) {
                float2 layer = layers[item() + first + i];
                light = store_float(load_float(light) + load_float(clear) * layer.x * layer.y);
                clear = store_float(load_float(clear) * (1.0f - layer.y));
            }
        }
    }
    pixels[item()] = (float2)(load_float(light), load_float(clear));
}
