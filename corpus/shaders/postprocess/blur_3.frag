#version 450
#extension GL_GOOGLE_include_directive : require
#define RADIUS 1
#include "blur.glsl"
