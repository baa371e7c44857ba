#version 450
#extension GL_GOOGLE_include_directive : require
#define ATTRACTORS 4
#include "integrate.glsl"
