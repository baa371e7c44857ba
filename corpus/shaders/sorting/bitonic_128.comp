#version 450
#extension GL_GOOGLE_include_directive : require
#define SIZE 128
#include "bitonic.glsl"
