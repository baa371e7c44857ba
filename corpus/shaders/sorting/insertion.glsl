// Sorts a few values in a local array.
layout(local_size_x = 32) in;

layout(binding = 0) readonly buffer Unsorted { float unsorted[]; };
layout(binding = 1) writeonly buffer Sorted { float sorted[]; };

void main() {
    uint id = gl_GlobalInvocationID.x;
    float held[COUNT];
    held[0] = unsorted[id * COUNT];
    for (int i = 1; i < COUNT; i++) {
        float value = unsorted[id * COUNT + i];
        int place = i;
        while (place > 0 && held[place - 1] > value) {
            held[place] = held[place - 1];
            place--;
        }
        held[place] = value;
    }
#ifdef MEDIAN
    sorted[id] = held[COUNT / 2];
#else
    for (int i = 0; i < COUNT; i++) sorted[id * COUNT + i] = held[i];
#endif
}
