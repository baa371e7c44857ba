#ifndef NOISE_GLSL
#define NOISE_GLSL

uint scramble(uint x) {
    x = (x ^ (x >> 15)) * 0x9e3779b1u;
    x = (x ^ (x >> 13)) * 0x85ebca77u;
    return x ^ (x >> 16);
}

float next_random(inout uint state) {
    state = state * 1664525u + 1013904223u;
    return float(state >> 8) / 16777216.0;
}

float hash(vec2 p) { return fract(sin(dot(p, vec2(41.37, 289.13))) * 45758.55); }

float value_noise(vec2 p) {
    vec2 cell = floor(p);
    vec2 t = smoothstep(0.0, 1.0, p - cell);
    float low = mix(hash(cell), hash(cell + vec2(1, 0)), t.x);
    float high = mix(hash(cell + vec2(0, 1)), hash(cell + vec2(1, 1)), t.x);
    return mix(low, high, t.y);
}

#endif
