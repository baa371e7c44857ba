#version 450
#extension GL_GOOGLE_include_directive : require
#define ROWS 9
#define COLUMNS 9
#include "denoise.glsl"
