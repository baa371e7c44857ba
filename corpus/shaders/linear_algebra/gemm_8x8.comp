#version 450
#extension GL_GOOGLE_include_directive : require
#define ROWS 2
#define COLUMNS 2
#include "gemm.glsl"
