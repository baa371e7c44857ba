#version 450
#extension GL_GOOGLE_include_directive : require
#define SIZE 64
#include "scan.glsl"
