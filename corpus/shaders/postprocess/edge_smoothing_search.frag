#version 450
#extension GL_GOOGLE_include_directive : require
#define REACH 8
#include "edge_smoothing.glsl"
