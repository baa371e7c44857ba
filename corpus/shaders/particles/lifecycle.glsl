// Applies the rules that shorten a particle's life. A later rule overrides an earlier one.
layout(local_size_x = 64) in;

layout(binding = 0) readonly buffer Positions { vec4 position_and_age[]; };
layout(binding = 1) writeonly buffer Lives { float lives[]; };
layout(binding = 2) writeonly buffer Opacities { float opacities[]; };
layout(binding = 3) writeonly buffer Sizes { float sizes[]; };
layout(binding = 4) uniform Rules { vec4 kill_plane; float water_level; float lifetime; float fade; float size; } rules;

void main() {
    uint id = gl_GlobalInvocationID.x;
    vec4 p = position_and_age[id];
    float lifetime = rules.lifetime, fade = rules.fade, size = rules.size;
    float left = lifetime - p.w;
    bool drowned = p.y < rules.water_level;
    bool outside = dot(vec4(p.xyz, 1.0), rules.kill_plane) < 0.0;

    if (drowned) lives[id] = left * 0.25;
    if (outside) lives[id] = 0.0;
#ifdef FADE
    if (p.w < fade) opacities[id] = p.w * p.w * fade + 0.1;
    if (left < fade) opacities[id] = left * fade;
#endif
#ifdef SPARKS
    if (p.w < 0.5) sizes[id] = size * (1.0 + p.w) * (2.0 - p.w);
    if (drowned) sizes[id] = size * left + p.y * fade;
#endif
}
