// A tree reduction in shared memory, with one result for each workgroup.
layout(local_size_x = SIZE) in;

layout(binding = 0) readonly buffer Values { VALUE values[]; };
layout(binding = 1) writeonly buffer Results { VALUE results[]; };
shared VALUE partial[SIZE];

void main() {
    uint lane = gl_LocalInvocationID.x;
    partial[lane] = values[gl_GlobalInvocationID.x];
    barrier();
    for (uint stride = SIZE / 2; stride > 0; stride >>= 1) {
        if (lane < stride) partial[lane] = COMBINE(partial[lane], partial[lane + stride]);
        barrier();
    }
    if (lane == 0) results[gl_WorkGroupID.x] = partial[0];
}
