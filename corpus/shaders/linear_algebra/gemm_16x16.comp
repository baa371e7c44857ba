#version 450
#extension GL_GOOGLE_include_directive : require
#define ROWS 4
#define COLUMNS 4
#include "gemm.glsl"
