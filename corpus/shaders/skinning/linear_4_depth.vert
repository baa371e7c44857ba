#version 450
#extension GL_GOOGLE_include_directive : require
#define INFLUENCES 4
#define DEPTH_ONLY
#include "linear_blend.glsl"
