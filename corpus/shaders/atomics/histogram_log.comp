#version 450
#extension GL_GOOGLE_include_directive : require
#define STAGED
#define LOGARITHMIC
#include "histogram.glsl"
