// A rounded rectangle, drawn from its distance field.
layout(location = 0) in vec2 local;
layout(location = 0) out vec4 color;
layout(binding = 0) uniform Style { vec4 fill[3]; vec4 stroke; vec4 radii; vec2 half_size; float border; float blur; };

void main() {
    float radius = radii.x;
#ifdef CORNERS
    float each[4] = float[](radii.x, radii.y, radii.z, radii.w);
    radius = each[int(local.x > 0.0) + 2 * int(local.y > 0.0)];
#endif
    vec2 q = abs(local) - half_size + radius;
    float edge;
    if (min(q.x, q.y) > 0.0) edge = length(q) - radius;
    else edge = max(q.x, q.y) - radius;
    float pixel = fwidth(edge);

    color = fill[0];
#ifdef GRADIENT
    float t = local.y / half_size.y;
    if (t < 0.0) color = mix(fill[1], fill[0], -t);
    else color = mix(fill[1], fill[2], t);
#endif
#ifdef BORDER
    color = mix(color, stroke, clamp((edge + border) / pixel + 0.5, 0.0, 1.0));
#endif
    color *= clamp(0.5 - edge / pixel, 0.0, 1.0);
#ifdef SHADOW
    float falloff = 1.0 - edge / blur;
    if (falloff > 0.0 && edge > 0.0) color.a += falloff * falloff * 0.4;
#endif
}
