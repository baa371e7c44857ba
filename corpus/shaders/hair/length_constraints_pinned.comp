#version 450
#extension GL_GOOGLE_include_directive : require
#define ITERATIONS 2
#define PINNED
#include "length_constraints.glsl"
