// A sprite that may fade where it meets the scene.
layout(location = 0) in vec2 uv;
layout(location = 1) in float opacity;
layout(location = 0) out vec4 color;
layout(binding = 0) uniform sampler2D sprite;
layout(binding = 1) uniform sampler2D scene_depth;
layout(binding = 2) uniform Look { vec4 ramp[3]; vec2 depth_unpack; float softness; bool additive; };

void main() {
    color = texture(sprite, uv);
    color.a *= opacity;
#ifdef ERODE
    if (color.a < 1.0 - opacity) discard;
#endif
#ifdef RAMP
    if (opacity > 0.5) color.rgb *= mix(ramp[1].rgb, ramp[0].rgb, opacity * 2.0 - 1.0);
    else color.rgb *= mix(ramp[2].rgb, ramp[1].rgb, opacity * 2.0);
#endif
#ifdef SOFT
    float scene = depth_unpack.x / (texelFetch(scene_depth, ivec2(gl_FragCoord.xy), 0).r - depth_unpack.y);
    float gap = scene - 1.0 / gl_FragCoord.w;
    if (gap < softness) color.a *= max(gap, 0.0) / softness;
#endif
    color.rgb *= color.a;
    if (additive) color.a = 0.0;
}
