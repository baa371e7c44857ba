// Keeps the K nearest of sixteen candidates, nearest first.
layout(local_size_x = 32) in;

layout(binding = 0) readonly buffer Points { vec2 points[]; };
layout(binding = 1) writeonly buffer Nearest { uint nearest[]; };

void main() {
    uint id = gl_GlobalInvocationID.x;
    vec2 self = points[id];
    float distances[K];
    uint indices[K];
    for (int k = 0; k < K; k++) { distances[k] = 1e30; indices[k] = id; }

    for (uint other = id + 1; other <= id + 16; other++) {
        vec2 to = points[other] - self;
        float d = dot(to, to);
        uint index = other;
        for (int k = 0; k < K; k++) {
            bool nearer = d < distances[k];
            if (nearer) { float held = distances[k]; distances[k] = d; d = held; }
            if (nearer) { uint held = indices[k]; indices[k] = index; index = held; }
        }
    }
    for (int k = 0; k < K; k++) nearest[id * K + k] = indices[k];
}
