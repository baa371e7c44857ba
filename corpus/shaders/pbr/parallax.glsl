// Walks the view ray through a height map.
layout(location = 0) in vec2 uv;
layout(location = 1) in vec3 tangent_view;
layout(location = 0) out vec4 color;
layout(binding = 0) uniform sampler2D heights;
layout(binding = 1) uniform sampler2D base_map;
layout(push_constant) uniform Relief { float scale; };

void main() {
    vec2 dx = dFdx(uv), dy = dFdy(uv);
    vec2 stride = tangent_view.xy / tangent_view.z * scale / STEPS, at = uv;
    float gap = 0.0, previous_gap = 0.0;
    for (int i = 0; i < STEPS; i++) {
        previous_gap = gap;
        gap = 1.0 - float(i) / STEPS - textureGrad(heights, at, dx, dy).r;
        if (gap < 0.0) break;
        at -= stride;
    }
#ifdef REFINE
    if (gap < 0.0) at += stride * gap / (gap - previous_gap);
#endif
#ifdef SILHOUETTE
    if (at != clamp(at, 0.0, 1.0)) discard;
#endif
    color = textureGrad(base_map, at, dx, dy);
}
