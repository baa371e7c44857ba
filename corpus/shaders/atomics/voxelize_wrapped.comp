#version 450
#extension GL_GOOGLE_include_directive : require
#define WRAP
#define COUNTED
#include "voxelize.glsl"
