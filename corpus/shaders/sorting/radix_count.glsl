// Counts the four values of one two-bit digit over each invocation's keys.
layout(local_size_x = 32) in;

layout(binding = 0) readonly buffer Keys { uint keys[]; };
layout(binding = 1) writeonly buffer Counts { uvec4 counts[]; };
layout(push_constant) uniform Pass { uint shift; };

void main() {
    uint id = gl_GlobalInvocationID.x;
    uint seen[4] = uint[](0, 0, 0, 0);
    for (uint i = 0; i < 4; i++) {
        uint key = keys[id * 4 + i];
#ifdef FLOAT_KEYS
        if ((key & 0x80000000u) != 0u) key = ~key;
        else key |= 0x80000000u;
#endif
        seen[key >> (shift & 30u) & 3u]++;
    }
    counts[id] = uvec4(seen[0], seen[1], seen[2], seen[3]);
}
