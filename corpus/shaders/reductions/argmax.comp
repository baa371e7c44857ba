#version 450
// Finds each workgroup's largest value and where it is. Ties go to the lower index.
layout(local_size_x = 64) in;

layout(binding = 0) readonly buffer Values { float values[]; };
layout(binding = 1) writeonly buffer Best { float best_values[]; };
layout(binding = 2) writeonly buffer Places { uint best_places[]; };
shared float scores[64];
shared uint places[64];

void main() {
    uint lane = gl_LocalInvocationID.x;
    scores[lane] = values[gl_GlobalInvocationID.x];
    places[lane] = gl_GlobalInvocationID.x;
    barrier();
    for (uint stride = 32; stride > 0; stride >>= 1) {
        if (lane < stride) {
            float other = scores[lane + stride];
            uint place = places[lane + stride];
            bool wins = other > scores[lane] || (other == scores[lane] && place < places[lane]);
            if (wins) scores[lane] = other;
            if (wins) places[lane] = place;
        }
        barrier();
    }
    bool leader = lane == 0;
    if (leader) best_values[gl_WorkGroupID.x] = scores[0];
    if (leader) best_places[gl_WorkGroupID.x] = places[0];
}
