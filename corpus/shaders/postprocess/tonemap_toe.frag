#version 450
#extension GL_GOOGLE_include_directive : require
#define CURVE toe_and_shoulder
#include "tonemap.glsl"
