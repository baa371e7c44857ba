// Scatters mass onto a 16x16 grid, in fixed point so that the order of the additions does not matter.
layout(local_size_x = 64) in;

layout(binding = 0) readonly buffer Particles { vec4 position_and_mass[]; };
layout(binding = 1) buffer Grid { int cells[256]; };

void deposit(ivec2 cell, float mass) {
    int amount = int(mass * 256.0);
    if (amount != 0) atomicAdd(cells[(cell.y & 15) * 16 + (cell.x & 15)], amount);
}

void main() {
    vec4 particle = position_and_mass[gl_GlobalInvocationID.x];
    vec2 place = particle.xy * 16.0;
    ivec2 cell = ivec2(floor(place));
#ifdef BILINEAR
    vec2 t = fract(place);
    deposit(cell, particle.w * (1.0 - t.x) * (1.0 - t.y));
    deposit(cell + ivec2(1, 0), particle.w * t.x * (1.0 - t.y));
    deposit(cell + ivec2(0, 1), particle.w * (1.0 - t.x) * t.y);
    deposit(cell + ivec2(1, 1), particle.w * t.x * t.y);
#else
    deposit(cell, particle.w);
#endif
}
