#version 450
#extension GL_GOOGLE_include_directive : require
#define CLIP
#define REACTIVE
#include "temporal.glsl"
