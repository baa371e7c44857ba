// Averages a window with outliers pulled in to its mean. The whole window is live between the two passes: 9x9 spills.
layout(location = 0) out vec4 color;
layout(binding = 0) uniform sampler2D noisy;
layout(push_constant) uniform Pass { float tolerance; };

#if COLUMNS == 3
#define ROW(DO, y) DO(0, y) DO(1, y) DO(2, y)
#define WINDOW(DO) ROW(DO, 0) ROW(DO, 1) ROW(DO, 2)
#else
#define ROW(DO, y) DO(0, y) DO(1, y) DO(2, y) DO(3, y) DO(4, y) DO(5, y) DO(6, y) DO(7, y) DO(8, y)
#define WINDOW(DO) ROW(DO, 0) ROW(DO, 1) ROW(DO, 2) ROW(DO, 3) ROW(DO, 4) ROW(DO, 5) ROW(DO, 6) ROW(DO, 7) ROW(DO, 8)
#endif
#define FETCH(x, y) mean += window[y][x] = texelFetch(noisy, corner + ivec2(x, y), 0);
#define ADD(x, y) sum += min(window[y][x], ceiling);

void main() {
    ivec2 corner = ivec2(gl_FragCoord.xy) - ivec2(COLUMNS, ROWS) / 2;
    vec4 window[ROWS][COLUMNS];
    vec4 mean = vec4(0.0), sum = vec4(0.0);
    WINDOW(FETCH)
    vec4 ceiling = mean * (tolerance / (ROWS * COLUMNS));
    WINDOW(ADD)
    color = sum / (ROWS * COLUMNS);
}
