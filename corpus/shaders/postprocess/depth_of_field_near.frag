#version 450
#extension GL_GOOGLE_include_directive : require
#define TAPS 32
#define NEAR_FIELD
#include "depth_of_field.glsl"
