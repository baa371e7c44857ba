#version 450
#extension GL_GOOGLE_include_directive : require
#define SIZE 64
#define COMBINE(a,b) (a+b)
#define VALUE float
#include "reduce.glsl"
