#version 450
#extension GL_GOOGLE_include_directive : require
#define OCTAVES 8
#define RIDGED
#include "heightfield.glsl"
