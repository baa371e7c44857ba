typedef struct { char tag; int4 weights; float bias; } Settings;

kernel void describe(char first, global uint *out, Settings settings, global const float *in)
{
    local uint reversed[8];
    uint inside = get_local_id(1) * get_local_size(0) + get_local_id(0);
    uint index = get_global_id(1) * get_global_size(0) + get_global_id(0);
    reversed[7 - inside] = index;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[4 * index] = reversed[inside];
    out[4 * index + 1] = 100 * get_num_groups(0) + 10 * get_group_id(1) + get_local_size(1);
    out[4 * index + 2] = first + settings.tag * settings.weights.z;
    out[4 * index + 3] = floor(sqrt(in[index]) + settings.bias);
}
