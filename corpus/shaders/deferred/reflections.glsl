// Traces a reflected ray through the depth buffer.
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;
layout(binding = 0) uniform sampler2D depths;
layout(binding = 1) uniform sampler2D rays;
layout(binding = 2) uniform sampler2D scene;
layout(binding = 3) uniform Trace { float thickness; };

bool trace(inout vec3 at, vec3 stride) {
    for (int i = 0; i < 24; i++) {
        at += stride;
        if (at.xy != clamp(at.xy, 0.0, 1.0)) return false;
        float behind = at.z - textureLod(depths, at.xy, 0.0).r;
        if (behind < 0.0) continue;
#ifdef REFINE
        for (int halving = 0; halving < 5; halving++) {
            if (abs(behind) < thickness) return true;
            stride *= 0.5;
            at -= stride * sign(behind);
            behind = at.z - textureLod(depths, at.xy, 0.0).r;
        }
#else
        return behind < thickness;
#endif
    }
    return false;
}

void main() {
    vec3 at = vec3(uv, texture(depths, uv).r);
    color = vec4(0.0);
    if (trace(at, (texture(rays, uv).xyz - 0.5) * 0.05)) color = vec4(textureLod(scene, at.xy, 0.0).rgb, 1.0);
}
