// A mesh's bounding box, from integer atomics on floats made to sort as integers.
layout(local_size_x = 64) in;

layout(binding = 0) readonly buffer Vertices { vec4 vertices[]; };
layout(binding = 1) buffer Box { int lowest[3]; int highest[3]; };
layout(binding = 2) uniform Object { mat4 model; };

int ordered(float value) {
    int bits = floatBitsToInt(value);
    if (bits < 0) bits ^= 0x7fffffff;
    return bits;
}

void main() {
    vec3 position = vertices[gl_GlobalInvocationID.x].xyz;
#ifdef TRANSFORM
    position = (model * vec4(position, 1.0)).xyz;
#endif
    for (int axis = 0; axis < 3; axis++) {
        int key = ordered(position[axis]);
        atomicMin(lowest[axis], key);
        atomicMax(highest[axis], key);
    }
}
