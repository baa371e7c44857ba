// One upwind step of water depth along a channel.
layout(local_size_x = 64) in;

layout(binding = 0) readonly buffer Cells { vec2 depth_and_speed[]; };
layout(binding = 1) writeonly buffer Depths { float depths[]; };
layout(binding = 2) writeonly buffer Speeds { float speeds[]; };
layout(binding = 3) uniform Step { float dt; float dry_depth; float top_speed; };

float slope(float left, float right) {
#ifdef LIMITER
    if (left * right <= 0.0) return 0.0;
    return abs(left) < abs(right) ? left : right;
#else
    return 0.5 * (left + right);
#endif
}

float flux(vec2 left, vec2 right, float gradient) {
    float speed = 0.5 * (left.y + right.y);
    if (speed > 0.0) return speed * (left.x + 0.5 * gradient);
    else return speed * (right.x - 0.5 * gradient);
}

void main() {
    uint id = gl_GlobalInvocationID.x;
    vec2 left = depth_and_speed[id], here = depth_and_speed[id + 1], right = depth_and_speed[id + 2];
    float gradient = slope(here.x - left.x, right.x - here.x);
    float depth = here.x - dt * (flux(here, right, gradient) - flux(left, here, gradient));
    float speed = here.y - dt * 9.81 * gradient;
    depths[id] = depth;
    speeds[id] = speed;
#ifdef DRYING
    float limit = top_speed, dry = dry_depth;
    if (speed > limit) speeds[id] = limit + (speed - limit) * 0.1;
    if (depth < dry) speeds[id] = speed * depth;
#endif
}
