#version 450
#extension GL_GOOGLE_include_directive : require
#define SNOW
#define DITHER
#include "gbuffer.glsl"
