// A softmax over one short row for each invocation.
layout(local_size_x = 32) in;

layout(binding = 0) buffer Rows { float rows[]; };
layout(binding = 1) readonly buffer Masks { uint masks[]; };

void main() {
    uint start = gl_GlobalInvocationID.x * WIDTH;
    float row[WIDTH];
    float largest = -1e30, total = 0.0;
    for (int i = 0; i < WIDTH; i++) {
        row[i] = rows[start + i];
#ifdef MASKED
        if ((masks[gl_GlobalInvocationID.x] >> i & 1u) != 0u) row[i] -= 20.0;
#endif
        if (row[i] > largest) largest = row[i];
    }
    for (int i = 0; i < WIDTH; i++) {
        row[i] = exp(row[i] - largest);
        total += row[i];
    }
    for (int i = 0; i < WIDTH; i++) rows[start + i] = row[i] / total;
}
