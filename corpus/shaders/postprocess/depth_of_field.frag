#version 450
#extension GL_GOOGLE_include_directive : require
#define TAPS 24
#include "depth_of_field.glsl"
