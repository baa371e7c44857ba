#version 450
#extension GL_GOOGLE_include_directive : require
#define COUNTED
#include "voxelize.glsl"
