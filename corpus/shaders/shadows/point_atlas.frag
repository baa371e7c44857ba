#version 450
// A point light whose six faces lie side by side in an atlas.
layout(location = 0) in vec3 from_light;
layout(location = 0) out float lit;
layout(binding = 0) uniform sampler2DShadow atlas;
layout(binding = 1) uniform Tile { vec2 corner; vec2 size; vec2 depth_projection; };

void main() {
    vec3 extent = abs(from_light), local;
    float face;
    if (extent.x > max(extent.y, extent.z)) { local = from_light.zyx; face = 0.0; }
    else if (extent.y > extent.z) { local = from_light.xzy; face = 2.0; }
    else { local = from_light; face = 4.0; }
    bool negative = local.z < 0.0;
    if (negative) face += 1.0;
    if (negative) local.xz = -local.xz;
    vec2 at = local.xy / local.z * 0.5 + 0.5 + vec2(face, 0.0);
    lit = texture(atlas, vec3(corner + at * size, depth_projection.x + depth_projection.y / local.z));
}
