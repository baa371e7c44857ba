#version 450
#extension GL_GOOGLE_include_directive : require
#define LAYERS 2
#include "splat.glsl"
