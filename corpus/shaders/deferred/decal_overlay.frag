#version 450
#extension GL_GOOGLE_include_directive : require
#define BLEND overlay
#include "decal.glsl"
