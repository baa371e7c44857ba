#version 450
#extension GL_GOOGLE_include_directive : require
#define LAYERS 4
#define DOMINANT
#include "splat.glsl"
