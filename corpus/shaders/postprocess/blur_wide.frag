#version 450
#extension GL_GOOGLE_include_directive : require
#define RADIUS min(radius,16)
#include "blur.glsl"
