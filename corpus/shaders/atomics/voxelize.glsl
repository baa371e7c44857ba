// Marks the cells of an 8x8x8 bit grid that hold a point.
layout(local_size_x = 64) in;

layout(binding = 0) readonly buffer Points { vec4 points[]; };
layout(binding = 1) buffer Grid { uint occupied[16]; uint layer_counts[8]; uint outside; };
layout(binding = 2) uniform Volume { vec3 corner; float cells_per_unit; };

void main() {
    ivec3 cell = ivec3(floor((points[gl_GlobalInvocationID.x].xyz - corner) * cells_per_unit));
#ifdef WRAP
    cell.xz &= 7;
#endif
    bool inside = all(lessThan(uvec3(cell), uvec3(8)));
    if (inside) {
        int bit = cell.x + cell.y * 8 + cell.z * 64;
        atomicOr(occupied[bit >> 5], 1u << (bit & 31));
    }
#ifdef COUNTED
    if (inside) atomicAdd(layer_counts[cell.y], 1u);
    else atomicAdd(outside, 1u);
#endif
}
