// Finds an edge by luminance, which is in alpha, and blends across it.
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;
layout(binding = 0) uniform sampler2D image;
layout(push_constant) uniform Pass { vec2 texel; float threshold; };

float level(vec2 offset) { return textureLod(image, uv + offset * texel, 0.0).a; }

void main() {
    color = texture(image, uv);
    float north = level(vec2(0, -1)), south = level(vec2(0, 1)), west = level(vec2(-1, 0)), east = level(vec2(1, 0));
    float vertical = abs(north + south - 2.0 * color.a), horizontal = abs(west + east - 2.0 * color.a);
    if (max(vertical, horizontal) < threshold) return;

    bool lies_flat = vertical >= horizontal;
    float before = west, after = east;
    vec2 across = vec2(1, 0);
    if (lies_flat) { before = north; after = south; }
    if (lies_flat) across = across.yx;
    if (abs(before - color.a) > abs(after - color.a)) across = -across;

    float run = 1.0;
    for (; run < REACH; run += 1.0) {
        if (abs(level(across.yx * run) - color.a) > threshold) break;
    }
    color = textureLod(image, uv + across * texel * (0.5 - 0.25 / run), 0.0);
}
