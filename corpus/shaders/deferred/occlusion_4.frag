#version 450
#extension GL_GOOGLE_include_directive : require
#define TAPS 4
#include "ambient_occlusion.glsl"
