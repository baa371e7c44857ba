#version 450
#extension GL_GOOGLE_include_directive : require
#define TAPER
#define PIXEL_WIDE
#include "strand.glsl"
