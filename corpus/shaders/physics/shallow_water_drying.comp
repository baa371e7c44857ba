#version 450
#extension GL_GOOGLE_include_directive : require
#define LIMITER
#define DRYING
#include "shallow_water.glsl"
