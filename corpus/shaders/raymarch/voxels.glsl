// Steps from cell to cell of a grid, and within each brick from voxel to voxel.
layout(location = 0) in vec3 ray;
layout(location = 0) out vec4 color;
layout(binding = 0) uniform sampler3D world;
layout(binding = 1) uniform sampler3D bricks;
layout(binding = 2) uniform Camera { vec3 eye; };

vec4 cast_ray(vec3 direction) {
    vec3 cell = floor(eye), stride = sign(direction), crossing = abs(1.0 / direction);
    vec3 next = (stride * (cell - eye + 0.5) + 0.5) * crossing;
    float t = 0.0;
    for (int i = 0; i < 40; i++) {
        vec4 block = textureLod(world, cell / 64.0, 0.0);
        if (block.a > 0.8) {
#ifdef BRICKS
            for (float inside = 0.0; inside < 1.0; inside += 0.125) {
                vec4 voxel = textureLod(bricks, eye + direction * (t + inside), 0.0);
                if (voxel.a > 0.5) return voxel * block;
            }
#else
            return block / (1.0 + t * 0.1);
#endif
        }
        t = min(next.x, min(next.y, next.z));
        if (t == next.x) { next.x += crossing.x; cell.x += stride.x; }
        else if (t == next.y) { next.y += crossing.y; cell.y += stride.y; }
        else { next.z += crossing.z; cell.z += stride.z; }
    }
    return vec4(0.4, 0.6, 0.9, 1.0);
}

void main() { color = cast_ray(normalize(ray)); }
