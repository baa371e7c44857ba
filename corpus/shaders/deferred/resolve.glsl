// Lights the G-buffer with the shading model of each pixel.
#include "../include/math.glsl"
layout(location = 0) out vec4 color;
layout(binding = 0) uniform sampler2D surfaces;
layout(binding = 1) uniform sampler2D normals;
layout(binding = 2) uniform Sun { vec3 to_sun; float wrap; vec3 sun_color; float bands; vec3 sky; vec3 ground; };

void main() {
    vec4 surface = texelFetch(surfaces, ivec2(gl_FragCoord.xy), 0);
    vec3 n = decode_octahedral(texelFetch(normals, ivec2(gl_FragCoord.xy), 0).xy * 2.0 - 1.0);
    float cosine = dot(n, to_sun), lit;
    switch (MODEL) {
    case 1: lit = saturate((cosine + wrap) / (1.0 + wrap)); break;
    case 2: lit = ceil(saturate(cosine) * bands) / bands; break;
    default: lit = saturate(cosine);
    }
    color = vec4(surface.rgb * (sun_color * lit + mix(ground, sky, n.y * 0.5 + 0.5)), 1.0);
}
