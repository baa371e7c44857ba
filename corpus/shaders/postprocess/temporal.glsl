// Temporal anti-aliasing: last frame's colour, held within this frame's neighbourhood.
layout(location = 0) in vec2 uv;
layout(location = 0) out vec3 color;
layout(binding = 0) uniform sampler2D current;
layout(binding = 1) uniform sampler2D history;
layout(binding = 2) uniform sampler2D motion;

void main() {
    vec3 now = texture(current, uv).rgb;
    vec3 a = textureOffset(current, uv, ivec2(-1, -1)).rgb, b = textureOffset(current, uv, ivec2(1, 1)).rgb;
    vec3 low = min(now, min(a, b)), high = max(now, max(a, b));
    vec2 moved = texture(motion, uv).xy * 0.1;
    vec3 past = texture(history, uv - moved).rgb;
#ifdef CLIP
    vec3 centre = 0.5 * (low + high);
    vec3 outside = abs(past - centre) / (high - centre + 0.001);
    float most = max(outside.x, max(outside.y, outside.z));
    if (most > 1.0) past = centre + (past - centre) / most;
#else
    past = clamp(past, low, high);
#endif
    float trust = 0.9;
#ifdef REACTIVE
    float speed = length(moved);
    if (speed > 0.01) trust = max(0.9 - (speed - 0.01) * 5.0, 0.5);
#endif
    if (uv.x < moved.x || uv.y < moved.y) trust = 0.0;
    color = mix(now, past, trust);
}
