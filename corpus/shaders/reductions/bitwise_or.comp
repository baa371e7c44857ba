#version 450
#extension GL_GOOGLE_include_directive : require
#define SIZE 32
#define COMBINE(a,b) (a|b)
#define VALUE uvec2
#include "reduce.glsl"
