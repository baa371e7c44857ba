// Writes one indirect draw for each instance, with no instances where it cannot be seen.
layout(local_size_x = 64) in;

struct Draw { uint index_count; uint instance_count; uint first_index; uint first_instance; };
layout(binding = 0) readonly buffer Spheres { vec4 spheres[]; };
layout(binding = 1) readonly buffer Cones { vec4 cones[]; };
layout(binding = 2) writeonly buffer Draws { Draw draws[]; };
layout(binding = 3) buffer Statistics { uint visible_count; };
layout(binding = 4) uniform View { vec4 planes[4]; vec3 eye; float far; uvec4 index_counts; float lod_step; };

bool in_frustum(vec4 sphere) {
    for (int i = 0; i < 4; i++) {
        if (dot(planes[i].xyz, sphere.xyz) + planes[i].w < -sphere.w) return false;
    }
    return true;
}

void main() {
    uint id = gl_GlobalInvocationID.x;
    vec4 sphere = spheres[id];
    vec3 to = sphere.xyz - eye;
    bool visible = in_frustum(sphere);
#ifdef DISTANCE
    visible = visible && length(to) - sphere.w < far;
#endif
#ifdef CONE
    visible = visible && dot(to, cones[id].xyz) < cones[id].w * length(to) + sphere.w;
#endif
    uint count = index_counts.x;
#ifdef LOD
    uint counts[4] = uint[](index_counts.x, index_counts.y, index_counts.z, index_counts.w);
    count = counts[uint(clamp(length(to) * lod_step, 0.0, 3.0))];
#endif
    draws[id].instance_count = visible ? 1u : 0u;
    if (visible) {
        draws[id].index_count = count;
        draws[id].first_instance = id;
    }
#ifdef STATISTICS
    if (visible) atomicAdd(visible_count, 1u);
#endif
}
