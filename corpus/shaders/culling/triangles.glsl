// Records why each triangle was culled. The last test that fails gives the reason.
layout(local_size_x = 32) in;

layout(binding = 0) readonly buffer Corners { vec2 corners[]; };
layout(binding = 1) writeonly buffer Reasons { uint reasons[]; };
layout(binding = 2) uniform Viewport { vec2 resolution; uint frame; };

void main() {
    uint id = gl_GlobalInvocationID.x;
    vec2 a = corners[id * 3], b = corners[id * 3 + 1], c = corners[id * 3 + 2];
    vec2 low = min(a, min(b, c)), high = max(a, max(b, c));
    float area = determinant(mat2(b - a, c - a));
    uint stamp = frame << 8;
    bool misses_pixels = any(equal(floor(low * resolution + 0.5), floor(high * resolution + 0.5)));
    bool offscreen = max(low.x, low.y) > 1.0 || min(high.x, high.y) < 0.0;

    if (area < 0.0) reasons[id] = stamp | 1u;
    if (area == 0.0) reasons[id] = stamp | 2u;
#ifdef SMALL
    if (misses_pixels) reasons[id] = stamp | (id & 15u) << 4 | 3u;
#endif
#ifdef OFFSCREEN
    if (offscreen) reasons[id] = stamp | 4u;
#endif
}
