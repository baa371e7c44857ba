// Builds the mask of the lights that reach each cluster of the view.
layout(local_size_x = 4, local_size_y = 4, local_size_z = 4) in;

layout(binding = 0) readonly buffer Lights { vec4 spheres[32]; vec4 cones[32]; };
layout(binding = 1) writeonly buffer Masks { uint masks[]; };
layout(binding = 2) uniform Grid { vec3 origin; vec3 cell_size; };

void main() {
    vec3 low = origin + vec3(gl_GlobalInvocationID) * cell_size;
    vec3 high = low + abs(cell_size);
    uint mask = 0;
    for (uint i = 0; i < LIGHTS; i++) {
        vec3 gap = clamp(spheres[i].xyz, low, high) - spheres[i].xyz;
        if (dot(gap, gap) > spheres[i].w * spheres[i].w) continue;
#ifdef SPOTS
        if (cones[i].w > 0.0 && dot(gap, cones[i].xyz) < cones[i].w * length(gap)) continue;
#endif
        mask |= 1u << i;
    }
    masks[gl_WorkGroupID.x * 64 + gl_LocalInvocationIndex] = mask;
}
