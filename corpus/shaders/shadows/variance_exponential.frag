#version 450
#extension GL_GOOGLE_include_directive : require
#define REDUCE_BLEEDING
#define EXPONENTIAL
#include "variance.glsl"
