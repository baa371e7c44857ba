#version 450
#extension GL_GOOGLE_include_directive : require
#define FOLD
#include "fractal.glsl"
