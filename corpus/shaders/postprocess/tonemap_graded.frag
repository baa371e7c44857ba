#version 450
#extension GL_GOOGLE_include_directive : require
#define CURVE knee
#define GRADE
#define GRAIN
#include "tonemap.glsl"
