#version 450
#extension GL_GOOGLE_include_directive : require
#define REACH 1
#include "edge_smoothing.glsl"
