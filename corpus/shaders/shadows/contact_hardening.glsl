// Soft shadows whose penumbra widens with the distance to the blockers.
layout(location = 0) in vec3 light_position;
layout(location = 0) out float lit;
layout(binding = 0) uniform sampler2D depths;
layout(binding = 1) uniform sampler2DShadow shadow_map;
layout(binding = 2) uniform Light { vec2 disc[16]; float size; };

void main() {
    float total = 0.0, blockers = 0.0;
    for (int i = 0; i < TAPS; i++) {
        float depth = textureLod(depths, light_position.xy + disc[i] * size, 0.0).r;
        if (depth < light_position.z) {
            total += depth;
            blockers += 1.0;
        }
    }
    lit = 1.0;
    if (blockers == 0.0) return;

    float penumbra = size * (light_position.z * blockers / total - 1.0), sum = 0.0;
    for (int i = 0; i < TAPS; i++) sum += textureLod(shadow_map, light_position + vec3(disc[i] * penumbra, 0.0), 0.0);
    lit = sum / TAPS;
}
