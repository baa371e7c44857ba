// Finds each key's rank in the neighbouring sorted run, by binary search.
layout(local_size_x = 64) in;

layout(binding = 0) readonly buffer Keys { float keys[]; };
layout(binding = 1) writeonly buffer Ranks { uint ranks[]; };

uint rank_in(uint start, float key) {
    uint low = 0, high = RUN;
    while (low < high) {
        uint middle = (low + high) >> 1;
        float found = keys[start + middle];
#ifdef STOP_AT_MATCH
        if (found == key) return middle;
#endif
        if (found < key) low = middle + 1;
        else high = middle;
    }
    return low;
}

void main() {
    uint id = gl_GlobalInvocationID.x;
    ranks[id] = id % RUN + rank_in((id / RUN ^ 1u) * RUN, keys[id]);
}
