#version 450
#extension GL_GOOGLE_include_directive : require
#define FUNCTION soft_shrink
#include "activation.glsl"
