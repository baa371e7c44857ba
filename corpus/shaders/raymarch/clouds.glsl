// Marches front to back through a layer of cloud.
layout(location = 0) in vec3 ray;
layout(location = 0) out vec4 color;
layout(binding = 0) uniform sampler3D noise;
layout(binding = 1) uniform Sky { vec3 drift; float cover; vec3 to_sun; };

float density(vec3 p) {
    float d = textureLod(noise, p * 0.1 + drift, 0.0).r - cover;
    if (p.y < 1.2) d *= (p.y - 1.0) * 5.0;
#ifdef DETAIL
    if (d > 0.0) d -= textureLod(noise, p, 0.0).g * 0.2;
#endif
    return d;
}

void main() {
    vec3 p = ray / max(ray.y, 0.1), stride = p / 32.0;
    float light = 0.0, clear = 1.0;
    for (int i = 0; i < 32 && clear > 0.02; i++, p += stride) {
        float d = density(p);
        if (d <= 0.0) continue;
        float lit = 1.0;
#ifdef SELF_SHADOW
        lit = exp(-4.0 * max(density(p + to_sun * 0.2), 0.0));
#endif
        float absorbed = clear * (1.0 - exp(-d));
        light += absorbed * lit;
        clear -= absorbed;
    }
    color = vec4(vec3(1.0, 0.95, 0.9) * light, clear);
}
