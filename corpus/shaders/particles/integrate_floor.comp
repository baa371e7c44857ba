#version 450
#extension GL_GOOGLE_include_directive : require
#define FLOOR
#include "integrate.glsl"
