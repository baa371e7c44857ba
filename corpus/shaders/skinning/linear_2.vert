#version 450
#extension GL_GOOGLE_include_directive : require
#define INFLUENCES 2
#include "linear_blend.glsl"
