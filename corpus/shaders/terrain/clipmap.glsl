// Lifts a flat grid onto a height map.
layout(location = 0) in vec2 grid;
layout(location = 0) out vec3 position;
layout(location = 1) out vec3 normal;
layout(binding = 0) uniform sampler2D heights;
layout(binding = 1) uniform Patch {
    mat4 view_projection; vec2 origin; vec2 eye; float spacing; float morph_start; float relief;
};

float height(vec2 at) { return textureLod(heights, at / 4096.0, 0.0).r * relief; }

void main() {
    vec2 at = origin + grid * spacing;
    float range = distance(at, eye);
#ifdef MORPH
    float morph = 0.0;
    if (range > morph_start) morph = min((range - morph_start) * 0.05, 1.0);
    at -= fract(grid * 0.5) * 2.0 * spacing * morph;
#endif
    float y = height(at);
#ifdef NORMALS
    normal = normalize(vec3(y - height(at + vec2(spacing, 0)), spacing, y - height(at + vec2(0, spacing))));
#endif
#ifdef SKIRTS
    if (min(grid.x, grid.y) < 0.0) y -= spacing * 2.0;
#endif
#ifdef CURVED
    if (range > 1.0) y -= (range - 1.0) * (range - 1.0) * 7.8e-8;
#endif
    position = vec3(at.x, y, at.y);
    gl_Position = view_projection * vec4(position, 1.0);
}
