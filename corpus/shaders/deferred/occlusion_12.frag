#version 450
#extension GL_GOOGLE_include_directive : require
#define TAPS 12
#include "ambient_occlusion.glsl"
