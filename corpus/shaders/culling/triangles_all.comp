#version 450
#extension GL_GOOGLE_include_directive : require
#define SMALL
#define OFFSCREEN
#include "triangles.glsl"
