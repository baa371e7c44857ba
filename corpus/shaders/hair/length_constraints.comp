#version 450
#extension GL_GOOGLE_include_directive : require
#define ITERATIONS 1
#include "length_constraints.glsl"
