#version 450
#extension GL_GOOGLE_include_directive : require
#define MODEL 0
#include "resolve.glsl"
