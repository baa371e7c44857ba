#version 450
#extension GL_GOOGLE_include_directive : require
#define NORMAL_BIAS
#include "caster.glsl"
