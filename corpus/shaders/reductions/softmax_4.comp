#version 450
#extension GL_GOOGLE_include_directive : require
#define WIDTH 4
#include "softmax.glsl"
