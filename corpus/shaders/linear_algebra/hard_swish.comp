#version 450
#extension GL_GOOGLE_include_directive : require
#define FUNCTION hard_swish
#include "activation.glsl"
