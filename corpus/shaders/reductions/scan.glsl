// A prefix sum within each workgroup, by doubling.
layout(local_size_x = SIZE) in;

layout(binding = 0) buffer Values { uint values[]; };
layout(binding = 1) writeonly buffer Totals { uint totals[]; };
layout(binding = 2) writeonly buffer Last { uint last_values[]; };
shared uint sums[SIZE];

void main() {
    uint lane = gl_LocalInvocationID.x;
    uint own = values[gl_GlobalInvocationID.x];
    uint sum = own;
    for (uint reach = 1; reach < SIZE; reach <<= 1) {
        sums[lane] = sum;
        barrier();
        if (lane >= reach) sum += sums[lane - reach];
        barrier();
    }
#ifdef TOTALS
    bool is_last = lane == SIZE - 1;
    if (is_last) totals[gl_WorkGroupID.x] = sum;
    if (is_last) last_values[gl_WorkGroupID.x] = own;
#endif
#ifdef EXCLUSIVE
    sum -= own;
#endif
    values[gl_GlobalInvocationID.x] = sum;
}
