// Gives each dead particle a new life somewhere in the emitter.
#include "../include/math.glsl"
#include "../include/noise.glsl"
layout(local_size_x = 64) in;

layout(binding = 0) buffer Positions { vec4 position_and_life[]; };
layout(binding = 1) writeonly buffer Velocities { vec4 velocities[]; };
layout(binding = 2) uniform Emitter { vec3 origin; float size; vec3 direction; float spread; uint seed; int shape; };

void main() {
    uint id = gl_GlobalInvocationID.x;
    if (position_and_life[id].w > 0.5) return;

    uint state = scramble(id ^ seed);
    vec3 r = vec3(next_random(state), next_random(state), next_random(state));
    vec3 offset = vec3(0.0);
    switch (SHAPE) {
    case 1:
        offset = r * 2.0 - 1.0;
        break;
    case 2:
        offset.xz = sqrt(r.x) * vec2(cos(2.0 * PI * r.y), sin(2.0 * PI * r.y));
        break;
    case 3:
        offset.y = 1.0 - 2.0 * r.x;
        offset.xz = sqrt(1.0 - offset.y * offset.y) * vec2(cos(2.0 * PI * r.y), sin(2.0 * PI * r.y));
        break;
    }
    position_and_life[id] = vec4(origin + offset * size, 1.0 + r.z);
    velocities[id] = vec4(direction + (r.yzx - 0.5) * spread, 0.0);
}
