#version 450
#extension GL_GOOGLE_include_directive : require
#define ITERATIONS 4
#include "length_constraints.glsl"
