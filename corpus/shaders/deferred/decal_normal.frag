#version 450
#extension GL_GOOGLE_include_directive : require
#define BLEND normal_blend
#include "decal.glsl"
