#version 450
#extension GL_GOOGLE_include_directive : require
#define LIMITER
#include "shallow_water.glsl"
