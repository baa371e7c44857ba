#version 450
#extension GL_GOOGLE_include_directive : require
#define MODEL 2
#include "resolve.glsl"
