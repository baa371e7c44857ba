// The running mean and variance of each invocation's samples.
layout(local_size_x = 32) in;

layout(binding = 0) readonly buffer Samples { float samples[]; };
layout(binding = 1) writeonly buffer Moments { vec2 moments[]; };
layout(binding = 2) uniform Limits { float lowest; float highest; };

void main() {
    uint id = gl_GlobalInvocationID.x;
    float mean = 0.0, spread = 0.0;
    for (uint i = 0; i < COUNT; i++) {
        float x = samples[id * COUNT + i];
#ifdef CLIP
        if (x > highest) x = highest + (x - highest) * 0.125;
        else if (x < lowest) x = lowest;
#endif
        float step = x - mean;
        mean += step / float(i + 1);
        spread += step * (x - mean);
    }
    moments[id] = vec2(mean, spread / float(COUNT - 1));
}
