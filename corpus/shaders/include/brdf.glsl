#ifndef BRDF_GLSL
#define BRDF_GLSL
#include "math.glsl"

vec3 fresnel(vec3 f0, float cosine) {
    float t = 1.0 - cosine;
    return f0 + (1.0 - f0) * (square(t * t) * t);
}

// The GGX distribution times a cheap visibility term.
float specular_lobe(float n_dot_h, float l_dot_h, float roughness) {
    float alpha2 = square(roughness * roughness);
    float distribution = alpha2 / (PI * square(n_dot_h * n_dot_h * (alpha2 - 1.0) + 1.0));
    return distribution * 0.25 / max(l_dot_h * l_dot_h, 0.1);
}

vec3 reflected_light(vec3 n, vec3 v, vec3 l, vec3 diffuse, vec3 f0, float roughness) {
    vec3 h = normalize(v + l);
    float l_dot_h = saturate(dot(l, h));
    vec3 specular = fresnel(f0, l_dot_h) * specular_lobe(saturate(dot(n, h)), l_dot_h, roughness);
    return (diffuse + specular) * saturate(dot(n, l));
}

#endif
