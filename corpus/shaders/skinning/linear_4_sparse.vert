#version 450
#extension GL_GOOGLE_include_directive : require
#define INFLUENCES 4
#define SKIP_ZERO
#include "linear_blend.glsl"
