#version 450
#extension GL_GOOGLE_include_directive : require
#define CURVE toe_and_shoulder
#define BLOOM
#define VIGNETTE
#define GRADE
#define GRAIN
#define SRGB
#include "tonemap.glsl"
