// Sphere tracing through a signed distance field.
layout(location = 0) in vec3 ray;
layout(location = 0) out vec4 color;
layout(binding = 0) uniform Scene { vec3 eye; float time; vec3 to_sun; };

float blobs(vec3 p) {
    float a = length(p) - 0.6, b = length(p - vec3(time, 0.3, 0.0)) - 0.4;
    float nearest = min(a, b), overlap = 0.3 - abs(a - b);
    if (overlap > 0.0) nearest -= overlap * overlap * 0.83;
    return nearest;
}

float pillars(vec3 p) {
    float radius = 0.15;
    if (p.y < 0.2) radius += (0.2 - p.y) * 0.5;
    return min(length(fract(p.xz) - 0.5) - radius, p.y + 0.5);
}

float rings(vec3 p) {
    if (abs(p.x) > abs(p.y)) p.xy = p.yx;
    return length(vec2(length(p.yz) - 0.8, p.x)) - 0.1;
}

float sunlight(vec3 p) {
    float lit = 1.0;
    for (float t = 0.1; t < 4.0; t *= 1.5) {
        float clearance = SCENE(p + to_sun * t);
        if (clearance < 0.0) return 0.0;
        lit = min(lit, 8.0 * clearance / t);
    }
    return lit;
}

void main() {
    vec3 direction = normalize(ray);
    float t = 0.0, clearance = 0.0;
    for (int i = 0; i < 48; i++) {
        clearance = SCENE(eye + direction * t);
        t += clearance;
        if (clearance < 0.002 * t || t > 20.0) break;
    }
    color = vec4(0.5, 0.7, 0.9, 1.0) - 0.3 * direction.y;
    if (t > 20.0) return;
    vec3 p = eye + direction * t;
    float lit = max(SCENE(p + to_sun * 0.05) * 20.0, 0.0);
#ifdef SHADOW
    lit *= sunlight(p);
#endif
    color.rgb = mix(vec3(0.9, 0.8, 0.6) * lit + 0.05, color.rgb, t / 20.0);
}
