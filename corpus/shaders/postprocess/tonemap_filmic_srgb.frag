#version 450
#extension GL_GOOGLE_include_directive : require
#define CURVE filmic
#define SRGB
#include "tonemap.glsl"
