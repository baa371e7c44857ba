#version 450
#extension GL_GOOGLE_include_directive : require
#define COUNT 5
#define MEDIAN
#include "insertion.glsl"
