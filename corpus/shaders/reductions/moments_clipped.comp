#version 450
#extension GL_GOOGLE_include_directive : require
#define COUNT 8
#define CLIP
#include "moments.glsl"
