#version 450
#extension GL_GOOGLE_include_directive : require
#define WIDTH 6
#define MASKED
#include "softmax.glsl"
