#version 450
// Turns the hue and scales the saturation.
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;
layout(binding = 0) uniform sampler2D image;
layout(push_constant) uniform Adjust { float turn; float saturation; };

void main() {
    vec4 c = texture(image, uv);
    float high = max(c.r, max(c.g, c.b)), range = high - min(c.r, min(c.g, c.b));
    float scale = 1.0 / max(range, 0.0001), hue;
    if (high == c.r) hue = (c.g - c.b) * scale;
    else if (high == c.g) hue = (c.b - c.r) * scale + 2.0;
    else hue = (c.r - c.g) * scale + 4.0;
    hue = mod(hue + turn, 6.0);

    float chroma = min(range * saturation, high), t = fract(hue);
    float levels[4] = float[](high, high - chroma * t, high - chroma, high - chroma * (1.0 - t));
    int sector = int(hue) * 2;
    color = vec4(levels[0x3a4 >> sector & 3], levels[0xa43 >> sector & 3], levels[0x43a >> sector & 3], c.a);
}
