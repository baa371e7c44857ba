#version 450
#extension GL_GOOGLE_include_directive : require
#define ROWS 3
#define COLUMNS 3
#include "denoise.glsl"
