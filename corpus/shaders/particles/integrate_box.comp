#version 450
#extension GL_GOOGLE_include_directive : require
#define BOX
#include "integrate.glsl"
