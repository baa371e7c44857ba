#version 450
#extension GL_GOOGLE_include_directive : require
#define COUNT 4
#include "moments.glsl"
