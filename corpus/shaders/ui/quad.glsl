// One instanced rectangle of the interface.
layout(location = 0) in vec4 rectangle;
layout(location = 1) in vec4 uv_rectangle;
layout(location = 2) in uint packed_color;
layout(location = 0) out vec2 uv;
layout(location = 1) out vec4 ink;
layout(push_constant) uniform Screen { vec4 scissor; vec2 scale; };

void main() {
    bool right = (gl_VertexIndex & 1) != 0, bottom = (gl_VertexIndex & 2) != 0;
    vec2 corner = rectangle.xy, texel = uv_rectangle.xy;
    if (right) corner.x += rectangle.z;
    if (right) texel.x += uv_rectangle.z;
    if (bottom) corner.y += rectangle.w;
    if (bottom) texel.y += uv_rectangle.w;
#ifdef SNAP
    corner = floor(corner + 0.5);
#endif
#ifdef CLIP
    vec2 clipped = clamp(corner, scissor.xy, scissor.zw);
    texel += (clipped - corner) * uv_rectangle.zw / rectangle.zw;
    corner = clipped;
#endif
    uv = texel;
    ink = unpackUnorm4x8(packed_color);
    gl_Position = vec4(corner * scale - 1.0, 0.0, 1.0);
}
