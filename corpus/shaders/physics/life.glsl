// A cellular automaton on a 16x16 torus for each workgroup.
layout(local_size_x = 16, local_size_y = 16) in;

layout(binding = 0) buffer Cells { uint cells[]; };
shared uint alive[16][16];

void main() {
    uvec2 at = gl_LocalInvocationID.xy;
    uint id = gl_WorkGroupID.x * 256 + gl_LocalInvocationIndex;
    uint cell = cells[id];
    alive[at.y][at.x] = cell & 1u;
    barrier();

    uint neighbours = 0;
    for (uint y = 15; y <= 17; y++) {
        for (uint x = 15; x <= 17; x++) {
            if (x != 16 || y != 16) neighbours += alive[at.y + y & 15u][at.x + x & 15u];
        }
    }
    uint next;
    if ((cell & 1u) != 0u) next = SURVIVAL >> neighbours & 1u;
    else next = BIRTH >> neighbours & 1u;
#ifdef AGEING
    if (next != 0u) next |= min((cell >> 1) + 1u, 255u) << 1;
#endif
    cells[id] = next;
}
