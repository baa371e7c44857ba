// Gaussian elimination with partial pivoting, on one small system for each invocation.
layout(local_size_x = 32) in;

layout(binding = 0) readonly buffer Systems { vec4 augmented_rows[]; };
layout(binding = 1) writeonly buffer Solutions { float solutions[]; };

void main() {
    uint first = gl_GlobalInvocationID.x * N;
    vec4 rows[N];
    for (int i = 0; i < N; i++) rows[i] = augmented_rows[first + i];
    for (int i = 0; i < N; i++) {
        for (int j = i + 1; j < N; j++) {
            if (abs(rows[j][i]) > abs(rows[i][i])) { vec4 held = rows[i]; rows[i] = rows[j]; rows[j] = held; }
        }
        if (abs(rows[i][i]) < 0.05) return;
        rows[i] /= rows[i][i];
        for (int j = 0; j < N; j++) {
            if (j != i) rows[j] -= rows[i] * rows[j][i];
        }
    }
    for (int i = 0; i < N; i++) solutions[first + i] = rows[i].w;
}
