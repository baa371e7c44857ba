#version 450
#extension GL_GOOGLE_include_directive : require
#define FUNCTION leaky_relu
#include "activation.glsl"
