#version 450
#extension GL_GOOGLE_include_directive : require
#define RADIUS 2
#define BILATERAL
#include "blur.glsl"
