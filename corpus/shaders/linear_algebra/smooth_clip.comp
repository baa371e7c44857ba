#version 450
#extension GL_GOOGLE_include_directive : require
#define FUNCTION smooth_clip
#include "activation.glsl"
