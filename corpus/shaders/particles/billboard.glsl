// Expands a particle into a quad that faces the camera.
layout(location = 0) in vec4 position_and_size;
layout(location = 1) in vec4 velocity_and_age;
layout(location = 0) out vec2 uv;
layout(location = 1) out float opacity;
layout(binding = 0) uniform Camera { mat4 view_projection; vec3 right; float spin; vec3 up; float frames; };

void main() {
    vec2 corners[4] = vec2[](vec2(-1, -1), vec2(1, -1), vec2(-1, 1), vec2(1, 1));
    vec2 corner = corners[gl_VertexIndex & 3];
    float age = velocity_and_age.w;
    uv = corner * 0.5 + 0.5;
#ifdef ATLAS
    float frame = floor(age * frames);
    uv = (uv + vec2(mod(frame, 4.0), floor(frame / 4.0))) * 0.25;
#endif
#ifdef SPIN
    float c = cos(age * spin), s = sin(age * spin);
    corner = mat2(c, s, -s, c) * corner;
#endif
    vec3 offset = (right * corner.x + up * corner.y) * position_and_size.w;
#ifdef STRETCH
    if (dot(offset, velocity_and_age.xyz) < 0.0) offset -= velocity_and_age.xyz * 0.05;
#endif
    if (age < 0.1) opacity = age * 10.0;
    else opacity = (1.0 - age) * 1.11;
    gl_Position = view_projection * vec4(position_and_size.xyz + offset, 1.0);
}
