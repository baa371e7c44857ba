// Sums gravity over the bodies of one tile, staged through shared memory.
layout(local_size_x = TILE) in;

layout(binding = 0) readonly buffer Bodies { vec4 position_and_mass[]; };
layout(binding = 1) buffer Velocities { vec4 velocities[]; };
layout(binding = 2) uniform Step { float dt; float softening; float reach; };
shared vec4 tile[TILE];

void main() {
    vec4 self = position_and_mass[gl_GlobalInvocationID.x];
    tile[gl_LocalInvocationID.x] = self;
    barrier();

    vec3 force = vec3(0.0);
    for (int i = 0; i < TILE; i++) {
        vec3 to = tile[i].xyz - self.xyz;
        float distance2 = dot(to, to) + softening * softening + 0.01;
#ifdef CUTOFF
        if (distance2 > reach * reach) continue;
#endif
        float inverse = inversesqrt(distance2);
        force += to * (tile[i].w * inverse * inverse * inverse);
    }
    velocities[gl_GlobalInvocationID.x].xyz += force * dt;
}
