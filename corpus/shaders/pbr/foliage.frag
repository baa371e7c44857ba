#version 450
#extension GL_GOOGLE_include_directive : require
#define BASE_MAP
#define CUTOUT
#define TWO_SIDED
#include "material.glsl"
