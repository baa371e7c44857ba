// Stretches the middle of a picture and keeps its borders.
layout(location = 0) in vec2 local;
layout(location = 0) out vec4 color;
layout(binding = 0) uniform sampler2D skin;
layout(binding = 1) uniform Frame { vec2 size; float border; float border_uv; };

float slice(float at, float extent, float edge, float scale) {
    if (at < edge) return at * scale;
    if (at > extent - edge) return 1.0 - (extent - at) * scale;
#ifdef TILE
    return 0.25 + 0.5 * fract((at - edge) * scale);
#else
    return 0.5;
#endif
}

void main() {
    float scale = border_uv / border;
    color = texture(skin, vec2(slice(local.x, size.x, border, scale), slice(local.y, size.y, border, scale)));
}
