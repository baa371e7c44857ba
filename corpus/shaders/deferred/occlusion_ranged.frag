#version 450
#extension GL_GOOGLE_include_directive : require
#define TAPS 6
#define RANGE_CHECK
#include "ambient_occlusion.glsl"
