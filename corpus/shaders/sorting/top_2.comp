#version 450
#extension GL_GOOGLE_include_directive : require
#define K 2
#include "top_k.glsl"
