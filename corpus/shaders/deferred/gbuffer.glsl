// Packs a surface into two render targets.
layout(location = 0) in vec3 normal;
layout(location = 1) in vec2 uv;
layout(location = 0) out vec4 surface;
layout(location = 1) out vec4 normal_and_roughness;
layout(binding = 0) uniform sampler2D base_map;
layout(binding = 1) uniform Object { float roughness; float fade; float snow_line; };

void main() {
#ifdef DITHER
    float thresholds[4] = float[](0.125, 0.625, 0.875, 0.375);
    ivec2 pixel = ivec2(gl_FragCoord.xy) & 1;
    if (fade < thresholds[pixel.y * 2 + pixel.x]) discard;
#endif
    vec4 albedo = texture(base_map, uv);
    vec3 n = normal / (abs(normal.x) + abs(normal.y) + abs(normal.z));
    float rough = roughness;
#ifdef SNOW
    float cover = min((n.y - snow_line) * 8.0, 1.0);
    if (cover > 0.0) albedo.rgb = mix(albedo.rgb, vec3(0.9), cover);
    if (cover > 0.0) rough += (0.8 - rough) * cover;
#endif
    if (n.z < 0.0) n.xy = (1.0 - abs(n.yx)) * sign(n.xy);
    surface = albedo;
    normal_and_roughness = vec4(n.xy * 0.5 + 0.5, rough, 0.0);
}
