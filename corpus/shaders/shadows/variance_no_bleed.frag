#version 450
#extension GL_GOOGLE_include_directive : require
#define REDUCE_BLEEDING
#include "variance.glsl"
