// Projects a decal onto the G-buffer and blends it with the surface.
layout(location = 0) out vec4 color;
layout(binding = 0) uniform sampler2D positions;
layout(binding = 1) uniform sampler2D surfaces;
layout(binding = 2) uniform sampler2D decal;
layout(binding = 3) uniform Projector { mat4 to_decal; };

float normal_blend(float under, float over) { return over; }

float overlay(float under, float over) {
    if (under < 0.5) return 2.0 * under * over;
    return 1.0 - 2.0 * (1.0 - under) * (1.0 - over);
}

float soft_light(float under, float over) {
    float reach;
    if (over < 0.5) reach = under * (1.0 - under);
    else reach = under * (3.0 - under) * 0.5 - under;
    return under + (2.0 * over - 1.0) * reach;
}

float dodge(float under, float over) {
    float result = 1.0;
    if (over < 1.0) result = min(under / (1.0 - over), 1.0);
    return result;
}

void main() {
    ivec2 pixel = ivec2(gl_FragCoord.xy);
    vec3 local = (to_decal * vec4(texelFetch(positions, pixel, 0).xyz, 1.0)).xyz;
    vec4 over = texture(decal, local.xy * 0.5 + 0.5);
    if (any(greaterThan(abs(local), vec3(1.0)))) discard;
    vec3 under = texelFetch(surfaces, pixel, 0).rgb;
    color = vec4(BLEND(under.r, over.r), BLEND(under.g, over.g), BLEND(under.b, over.b), over.a);
}
