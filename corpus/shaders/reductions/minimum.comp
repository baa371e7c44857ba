#version 450
#extension GL_GOOGLE_include_directive : require
#define SIZE 128
#define COMBINE(a,b) min(a,b)
#define VALUE float
#include "reduce.glsl"
