#version 450
// A sparse matrix times a vector, with one row of at most eight entries for each invocation.
layout(local_size_x = 64) in;

struct Entry { uint column; float value; };
layout(binding = 0) readonly buffer Rows { uvec2 start_and_length[]; };
layout(binding = 1) readonly buffer Entries { Entry entries[256]; };
layout(binding = 2) readonly buffer Vector { float x[256]; };
layout(binding = 3) buffer Result { float y[]; };
layout(constant_id = 0) const bool ACCUMULATE = true;

void main() {
    uvec2 row = start_and_length[gl_GlobalInvocationID.x];
    float sum = 0.0;
    for (uint i = 0; i < min(row.y, 8u); i++) {
        Entry entry = entries[row.x + i & 255u];
        sum += entry.value * x[entry.column & 255u];
    }
    if (ACCUMULATE) sum += y[gl_GlobalInvocationID.x];
    y[gl_GlobalInvocationID.x] = sum;
}
