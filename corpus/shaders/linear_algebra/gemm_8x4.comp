#version 450
#extension GL_GOOGLE_include_directive : require
#define ROWS 2
#define COLUMNS 1
#include "gemm.glsl"
