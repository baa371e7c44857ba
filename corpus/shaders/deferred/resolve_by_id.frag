#version 450
#extension GL_GOOGLE_include_directive : require
#define MODEL int(surface.a*3.0)
#include "resolve.glsl"
