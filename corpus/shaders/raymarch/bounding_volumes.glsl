// Walks a complete binary tree of fifteen bounding spheres with a short stack.
layout(local_size_x = 32) in;

layout(binding = 0) readonly buffer Tree { vec4 spheres[16]; };
layout(binding = 1) readonly buffer Rays { vec4 directions[]; };
layout(binding = 2) writeonly buffer Hits { uint hits[]; };

uint trace(vec3 direction) {
    uint stack[4];
    uint depth = 1, found = 0;
    float nearest = 1e30;
    stack[0] = 1;
    while (depth > 0) {
        for (uint node = stack[--depth];; node *= 2) {
            vec4 sphere = spheres[node];
            float along = dot(sphere.xyz, direction);
            if (dot(sphere.xyz, sphere.xyz) - along * along > sphere.w * sphere.w) break;
            if (node >= 8) {
#ifdef ANY_HIT
                return node;
#else
                if (along < nearest) { nearest = along; found = node; }
                break;
#endif
            }
            stack[depth++] = node * 2 + 1;
        }
    }
    return found;
}

void main() { hits[gl_GlobalInvocationID.x] = trace(normalize(directions[gl_GlobalInvocationID.x].xyz)); }
