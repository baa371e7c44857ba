#version 450
#extension GL_GOOGLE_include_directive : require
#define RADIUS 4
#include "blur.glsl"
