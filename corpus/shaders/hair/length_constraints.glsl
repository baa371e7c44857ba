// One vertex for each invocation. Even and odd edges take turns, so that no vertex has two writers.
layout(local_size_x = 32) in;

layout(binding = 0) buffer Vertices { vec4 position_and_weight[]; };
layout(binding = 1) readonly buffer Lengths { float rest_lengths[]; };
shared vec4 strand[32];

void relax(uint i, float rest) {
    vec4 a = strand[i], b = strand[i + 1];
    vec3 edge = b.xyz - a.xyz;
    vec3 correction = edge * (1.0 - rest / max(length(edge), 0.01));
    float share = 0.5;
#ifdef PINNED
    if (a.w <= 0.0) share = 0.0;
    else if (b.w <= 0.0) share = 1.0;
#endif
    strand[i].xyz = a.xyz + correction * share;
    strand[i + 1].xyz = b.xyz - correction * (1.0 - share);
}

void main() {
    uint lane = gl_LocalInvocationID.x;
    float rest = rest_lengths[gl_GlobalInvocationID.x];
    strand[lane] = position_and_weight[gl_GlobalInvocationID.x];
    barrier();
    for (uint turn = 0; turn < 2 * ITERATIONS; turn++) {
        if (((lane ^ turn) & 1u) == 0u && lane < 31u) relax(lane, rest);
        barrier();
    }
    position_and_weight[gl_GlobalInvocationID.x] = strand[lane];
}
