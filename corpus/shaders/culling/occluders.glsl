// Tests each screen rectangle against a coarse 8x8 depth pyramid level, and stops at the first gap.
layout(local_size_x = 64) in;

layout(binding = 0) readonly buffer Rectangles { vec4 rectangles[]; };
layout(binding = 1) readonly buffer Depths { float nearest_depths[]; };
layout(binding = 2) readonly buffer Pyramid { float farthest[64]; };
layout(binding = 3) writeonly buffer Results { int results[]; };

int first_gap(ivec4 cells, float depth) {
    for (int y = cells.y; y <= cells.w; y++) {
        for (int x = cells.x; x <= cells.z; x++) {
            if (depth <= farthest[y * 8 + x]) return y * 8 + x;
        }
    }
    return -1;
}

void main() {
    uint id = gl_GlobalInvocationID.x;
    int gap = first_gap(ivec4(clamp(rectangles[id] * 8.0, 0.0, 7.0)), nearest_depths[id]);
#ifdef BLAME
    if (gap >= 0) gap = (gap >> 3) << 16 | gap & 7;
    results[id] = gap;
#else
    results[id] = int(gap >= 0);
#endif
}
