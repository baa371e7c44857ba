#version 450
#extension GL_GOOGLE_include_directive : require
#define SIZE 128
#define EXCLUSIVE
#define TOTALS
#include "scan.glsl"
