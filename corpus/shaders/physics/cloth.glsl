// Spring forces from the four neighbours on a sheet that is eight vertices wide.
layout(local_size_x = 64) in;

layout(binding = 0) readonly buffer Before { vec4 before[]; };
layout(binding = 1) writeonly buffer After { vec4 after[]; };
layout(binding = 2) uniform Fabric { vec3 gravity; float rest; float stiffness; float limit; float ground; };

vec3 spring(vec3 from, uint neighbour) {
    vec3 to = before[neighbour].xyz - from;
    float strain = 1.0 - rest * inversesqrt(dot(to, to) + 0.001);
#ifdef TEAR
    if (strain > limit) strain = 0.0;
    else if (strain < 0.0) strain *= 0.25;
#endif
    return to * strain;
}

void main() {
    uint id = gl_GlobalInvocationID.x, column = id & 7u, row = gl_LocalInvocationID.x >> 3;
    vec4 vertex = before[id];
    vec3 force = vec3(0.0);
    if (column > 0) force += spring(vertex.xyz, id - 1);
    if (column < 7) force += spring(vertex.xyz, id + 1);
    if (row > 0) force += spring(vertex.xyz, id - 8);
    if (row < 7) force += spring(vertex.xyz, id + 8);
    vertex.xyz += (force * stiffness + gravity) * vertex.w;
#ifdef GROUND
    if (vertex.y < ground) vertex.y = ground + (ground - vertex.y) * 0.3;
#endif
    after[id] = vertex;
}
