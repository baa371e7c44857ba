// The forward renderer's uber-shader: metallic-roughness materials under the sun and some lamps.
#include "../include/brdf.glsl"
layout(location = 0) in vec3 position;
layout(location = 1) in vec3 vertex_normal;
layout(location = 2) in vec4 tangent;
layout(location = 3) in vec2 uv;
layout(location = 0) out vec4 color;

struct Lamp { vec3 position; float reach; vec3 color; float inner; vec3 axis; float outer; };
layout(binding = 0) uniform Scene {
    mat4 to_shadow;
    vec3 eye; float fog_start;
    vec3 to_sun; float fog_density;
    vec3 sun_color; float water_line;
    vec3 ambient; int lamp_count;
    Lamp lamps[8];
};
layout(binding = 1) uniform Material {
    vec4 base; vec3 emission; float roughness; float metallic; float cutoff;
} material;
layout(binding = 2) uniform sampler2D base_map;
layout(binding = 3) uniform sampler2D normal_map;
layout(binding = 4) uniform sampler2D metal_map;
layout(binding = 5) uniform sampler2D emission_map;
layout(binding = 6) uniform sampler2DShadow shadow_map;
layout(binding = 7) uniform samplerCube environment;

vec3 shade(vec3 albedo) {
    vec3 n = normalize(vertex_normal), v = normalize(eye - position);
    float roughness = material.roughness, metallic = material.metallic;
#ifdef NORMAL_MAP
    vec3 bump = texture(normal_map, uv).xyz * 2.0 - 1.0;
    n = normalize(mat3(tangent.xyz, cross(n, tangent.xyz) * tangent.w, n) * bump);
#endif
#ifdef METAL_MAP
    vec2 packed = texture(metal_map, uv).gb;
    roughness *= packed.x;
    metallic *= packed.y;
#endif
#ifdef TWO_SIDED
    if (!gl_FrontFacing) n = -n;
    if (!gl_FrontFacing) roughness = roughness * 0.5 + 0.5;
#endif
#ifdef WET
    float submerged = water_line - position.y;
    if (submerged > 0.0) roughness *= max(1.0 - submerged * 4.0, 0.2);
    if (submerged > 0.0) albedo *= 0.6;
#endif
    vec3 diffuse = albedo * (1.0 - metallic), f0 = mix(vec3(0.04), albedo, metallic);
    vec3 sun = sun_color;
#ifdef SHADOW
    vec3 in_shadow_map = (to_shadow * vec4(position, 1.0)).xyz;
    if (in_shadow_map.z < 1.0) sun *= textureLod(shadow_map, in_shadow_map, 0.0);
#endif
    vec3 light = reflected_light(n, v, to_sun, diffuse, f0, roughness) * sun + diffuse * ambient;
#ifdef CLEARCOAT
    vec3 h = normalize(v + to_sun);
    light = light * 0.96 + sun * 0.04 * specular_lobe(saturate(dot(n, h)), dot(v, h), 0.2);
#endif
#ifdef ENVIRONMENT
    light += textureLod(environment, reflect(-v, n), roughness * 6.0).rgb * fresnel(f0, saturate(dot(n, v)));
#endif
#ifdef LAMPS
    for (int i = 0; i < min(lamp_count, 8); i++) {
        vec3 to_lamp = lamps[i].position - position;
        float distance2 = dot(to_lamp, to_lamp);
        if (distance2 > lamps[i].reach) continue;
        vec3 l = to_lamp * inversesqrt(distance2);
        float falloff = square(1.0 - distance2 / lamps[i].reach);
#ifdef SPOTS
        float angle = dot(l, lamps[i].axis), inner = lamps[i].inner, outer = lamps[i].outer;
        if (angle < inner) falloff *= max((angle - inner) * outer + 1.0, 0.0);
#endif
        light += reflected_light(n, v, l, diffuse, f0, roughness) * lamps[i].color * falloff;
    }
#endif
    return light;
}

void main() {
    color = material.base;
#ifdef BASE_MAP
    color *= texture(base_map, uv);
#endif
#ifdef CUTOUT
    if (color.a < material.cutoff) discard;
#endif
#ifndef UNLIT
    color.rgb = shade(color.rgb);
#endif
#ifdef EMISSIVE
    color.rgb += texture(emission_map, uv).rgb * material.emission;
#endif
#ifdef FOG
    float beyond = 1.0 / gl_FragCoord.w - fog_start, clarity = 1.0;
    if (beyond > 0.0) clarity = exp2(-beyond * fog_density);
    color.rgb = mix(ambient, color.rgb, clarity);
#endif
}
