// The impulse that a rigid body takes from its deepest contact.
layout(local_size_x = 64) in;

layout(binding = 0) readonly buffer Contacts { vec4 normal_and_depth[]; };
layout(binding = 1) buffer Bodies { vec4 velocity_and_mass[]; };
layout(binding = 2) buffer Timers { float rest_times[]; };
layout(binding = 3) uniform Solver { float restitution; float friction; float slop; float dt; };

void main() {
    uint id = gl_GlobalInvocationID.x;
    vec4 contact = normal_and_depth[id];
    vec3 velocity = velocity_and_mass[id].xyz;
    float approach = -dot(velocity, contact.xyz);
    float impulse = max(approach, 0.0);
    if (approach > 0.5) impulse += approach * restitution;
    if (contact.w > slop) impulse += (contact.w - slop) * 0.2 * dt;
#ifdef FRICTION
    vec3 slide = velocity + contact.xyz * approach;
    float speed = length(slide), grip = 1.0;
    if (speed > abs(friction) * abs(impulse)) grip = friction * impulse / speed;
    velocity -= slide * grip;
#endif
    velocity += contact.xyz * impulse;
    velocity_and_mass[id].xyz = velocity;
#ifdef SLEEP
    float energy = dot(velocity, velocity), rested = rest_times[id], step = dt;
    if (energy < 0.5) rest_times[id] = rested + step;
    if (impulse > 1.0) rest_times[id] = 0.0;
#endif
}
