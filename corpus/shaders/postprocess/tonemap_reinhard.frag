#version 450
#extension GL_GOOGLE_include_directive : require
#define CURVE reinhard
#include "tonemap.glsl"
