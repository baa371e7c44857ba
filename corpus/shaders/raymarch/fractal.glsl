// Escape-time fractals.
layout(location = 0) in vec2 point;
layout(location = 0) out vec4 color;
layout(push_constant) uniform View { vec2 seed; float phase; };

void main() {
    vec2 z = point, c = point;
#ifdef JULIA
    c = seed;
#endif
    float shade = 0.0;
    int i = 0;
    for (; i < 64 && dot(z, z) < 16.0; i++) {
#ifdef FOLD
        z = abs(z);
#endif
        z = vec2(z.x * z.x - z.y * z.y, 2.0 * z.x * z.y) + c;
#ifdef TRAP
        if (abs(z.x) < 0.1) shade += (0.1 - abs(z.x)) * 20.0;
#endif
    }
    if (i < 64) shade += float(i) - log2(log2(dot(z, z)));
    color = vec4(0.5 + 0.5 * cos(shade * 0.2 + phase + vec3(0.0, 0.6, 1.0)), 1.0);
}
