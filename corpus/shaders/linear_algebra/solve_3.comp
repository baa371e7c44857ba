#version 450
#extension GL_GOOGLE_include_directive : require
#define N 3
#include "solve.glsl"
