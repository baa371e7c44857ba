// Samples a track of four keyframes for each joint.
layout(local_size_x = 32) in;

layout(binding = 0) readonly buffer Tracks { vec4 tracks[]; };
layout(binding = 1) readonly buffer Clocks { float clocks[]; };
layout(binding = 2) writeonly buffer Pose { float angles[]; };

float linear(float t) { return t; }

float quadratic(float t) {
    if (t < 0.5) t = 2.0 * t * t;
    else t = (4.0 - 2.0 * t) * t - 1.0;
    return t;
}

float cubic(float t) {
    float rest = 1.0 - t;
    if (t < 0.5) t = 4.0 * t * t * t;
    else t = 1.0 - 4.0 * rest * rest * rest;
    return t;
}

float bounce(float t) {
    if (t < 0.6) return t * t * 2.778;
    if (t < 0.9) return 0.8 + (t - 0.75) * (t - 0.75) * 8.889;
    return 0.95 + (t - 0.95) * (t - 0.95) * 20.0;
}

void main() {
    uint id = gl_GlobalInvocationID.x;
    vec4 track = tracks[id];
    float keys[5] = float[](track.x, track.y, track.z, track.w, track.x);
    float time = fract(clocks[id]) * 4.0;
    int key = min(int(time), 3);
    angles[id] = mix(keys[key], keys[key + 1], EASE(fract(time)));
}
