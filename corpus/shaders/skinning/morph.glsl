// Adds the blend shapes that have any weight.
layout(location = 0) in vec3 rest_position;
layout(location = 1) in vec3 rest_normal;
layout(location = 0) out vec3 normal;
layout(binding = 0) uniform Face { mat4 model_view_projection; float weights[8]; };
layout(binding = 1) readonly buffer Positions { vec4 position_offsets[]; };
layout(binding = 2) readonly buffer Normals { vec4 normal_offsets[]; };

void main() {
    vec3 position = rest_position, bent = rest_normal;
    for (int i = 0; i < TARGETS; i++) {
        float weight = weights[i];
        bool matters = weight > 0.01;
        if (matters) position += position_offsets[gl_VertexIndex * TARGETS + i].xyz * weight;
#ifdef NORMALS
        if (matters) bent += normal_offsets[gl_VertexIndex * TARGETS + i].xyz * weight;
#endif
    }
    normal = bent;
    gl_Position = model_view_projection * vec4(position, 1.0);
}
