// Advances each particle by one semi-implicit Euler step.
layout(local_size_x = 64) in;

struct Particle { vec3 position; float age; vec3 velocity; float lifetime; };
layout(binding = 0) buffer Particles { Particle particles[]; };
layout(binding = 1) uniform Step { vec3 gravity; float dt; vec3 extent; float bounce; vec4 attractors[4]; float drag; };

void main() {
    uint id = gl_GlobalInvocationID.x;
    vec3 position = particles[id].position;
    vec3 velocity = particles[id].velocity + gravity * dt;
#ifdef ATTRACTORS
    for (int i = 0; i < ATTRACTORS; i++) {
        vec3 to = attractors[i].xyz - position;
        float distance2 = dot(to, to);
        float pull = attractors[i].w * dt;
        if (distance2 > 1.0) pull /= distance2;
        velocity += to * pull;
    }
#endif
#ifdef DRAG
    float speed = length(velocity);
    float kept;
    if (speed > 1.0) kept = 1.0 - drag * speed * dt;
    else kept = 1.0 - drag * dt;
    velocity *= max(kept, 0.0);
#endif
    position += velocity * dt;
#ifdef FLOOR
    bool below = position.y < 0.0;
    if (below) {
        position.y = -position.y * bounce;
        velocity.y = -velocity.y * bounce;
    }
    if (below) {
        velocity.xz *= 0.8;
        particles[id].lifetime *= 0.9;
    }
#endif
#ifdef BOX
    if (position.x > extent.x) { position.x = 2.0 * extent.x - position.x; velocity.x *= -bounce; }
    if (position.x < -extent.x) { position.x = -extent.x; velocity.x *= -bounce; }
    if (abs(position.z) > extent.z) position.z -= 2.0 * extent.z * sign(position.z);
#endif
    particles[id].position = position;
    particles[id].velocity = velocity;
    particles[id].age += dt;
}
