// A gradient sky with a sun.
#include "../include/noise.glsl"
layout(location = 0) in vec3 ray;
layout(location = 0) out vec3 color;
layout(binding = 0) uniform Sky { vec3 zenith; vec3 horizon; vec3 ground; vec3 to_sun; float time; };

void main() {
    vec3 direction = normalize(ray);
    bool above = direction.y > 0.0;
    float sun = dot(direction, to_sun), glow = 0.0;
    if (sun > 0.9) glow = (sun - 0.9) * (sun - 0.9) * 100.0;

    if (above) color = mix(horizon, zenith, sqrt(direction.y));
    else color = mix(horizon, ground, min(-8.0 * direction.y, 1.0));
    if (above) color += glow * vec3(1.0, 0.9, 0.7);
#ifdef CLOUDS
    if (above) color = mix(color, vec3(1.0), value_noise(direction.xz / direction.y + time) * direction.y);
#endif
#ifdef STARS
    if (above) color += max(hash(floor(direction.xz * 400.0)) - 0.99, 0.0) * 100.0;
#endif
}
