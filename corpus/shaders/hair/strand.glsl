// Turns a strand's vertices into a ribbon that faces the eye.
layout(location = 0) in vec4 position_and_distance;
layout(location = 1) in vec3 tangent;
layout(location = 0) out vec4 tangent_and_coverage;
layout(binding = 0) uniform View { mat4 view_projection; vec3 eye; float radius; float pixel_size; };

void main() {
    vec3 position = position_and_distance.xyz;
    float width = radius, coverage = 1.0;
#ifdef TAPER
    float along = position_and_distance.w;
    if (along > 0.75) width *= (1.0 - along) * 3.6 + 0.1;
#endif
#ifdef PIXEL_WIDE
    float smallest = pixel_size * distance(eye, position);
    bool too_thin = width < smallest;
    if (too_thin) coverage = width / smallest;
    if (too_thin) width = smallest;
#endif
    if ((gl_VertexIndex & 1) == 0) width = -width;
    tangent_and_coverage = vec4(tangent, coverage);
    gl_Position = view_projection * vec4(position + normalize(cross(tangent, eye - position)) * width, 1.0);
}
