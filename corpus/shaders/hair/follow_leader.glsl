// One strand for each invocation: a Verlet step, then each vertex is pulled to its distance from the one before.
layout(local_size_x = 16) in;

layout(binding = 0) buffer Current { vec4 current[]; };
layout(binding = 1) buffer Previous { vec4 previous[]; };
layout(binding = 2) uniform Style { vec3 gravity; float rest_length; vec4 head; vec3 wind; float damping; };

void main() {
    uint root = gl_GlobalInvocationID.x * (SEGMENTS + 1);
    vec3 leader = current[root].xyz;
    for (uint i = root + 1; i <= root + SEGMENTS; i++) {
        vec3 was = current[i].xyz;
        vec3 position = was + (was - previous[i].xyz) * damping + gravity;
#ifdef WIND
        vec3 along = was - leader;
        position += cross(cross(along, wind), along) * 0.1;
#endif
#ifdef HEAD
        vec3 away = position - head.xyz;
        float depth = head.w - length(away);
        if (depth > 0.0) position += away * depth;
#endif
        vec3 segment = position - leader;
        float stretch = length(segment);
        if (stretch > rest_length) segment *= rest_length / stretch;
        leader += segment;
        previous[i].xyz = was;
        current[i].xyz = leader;
    }
}
