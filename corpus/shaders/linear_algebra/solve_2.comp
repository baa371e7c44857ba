#version 450
#extension GL_GOOGLE_include_directive : require
#define N 2
#include "solve.glsl"
