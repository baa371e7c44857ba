#version 450
#extension GL_GOOGLE_include_directive : require
#define WIDTH 8
#include "softmax.glsl"
