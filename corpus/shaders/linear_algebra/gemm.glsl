// A matrix product with a tile of 4x4 blocks in each invocation's registers. The largest tile does not fit, and spills.
layout(local_size_x = 4) in;

layout(binding = 0) readonly buffer Left { vec4 left[]; };
layout(binding = 1) readonly buffer Right { vec4 right[]; };
layout(binding = 2) writeonly buffer Product { mat4 product[]; };
layout(push_constant) uniform Shape { uint depth; };

#if ROWS == 1
#define EACH_ROW(DO, c) DO(0, c)
#elif ROWS == 2
#define EACH_ROW(DO, c) DO(0, c) DO(1, c)
#else
#define EACH_ROW(DO, c) DO(0, c) DO(1, c) DO(2, c) DO(3, c)
#endif
#if COLUMNS == 1
#define EACH_BLOCK(DO) EACH_ROW(DO, 0)
#elif COLUMNS == 2
#define EACH_BLOCK(DO) EACH_ROW(DO, 0) EACH_ROW(DO, 1)
#else
#define EACH_BLOCK(DO) EACH_ROW(DO, 0) EACH_ROW(DO, 1) EACH_ROW(DO, 2) EACH_ROW(DO, 3)
#endif

#define CLEAR(r, c) tile[r][c] = mat4(0.0);
#define ACCUMULATE(r, c) tile[r][c] += outerProduct(left[(id + k) * ROWS + r], right[k * COLUMNS + c]);
#define STORE(r, c) product[(id * ROWS + r) * COLUMNS + c] = tile[r][c];

void main() {
    uint id = gl_GlobalInvocationID.x;
    mat4 tile[ROWS][COLUMNS];
    EACH_BLOCK(CLEAR)
    for (uint k = 0; k <= (depth & 15u); k++) {
        EACH_BLOCK(ACCUMULATE)
    }
    EACH_BLOCK(STORE)
}
