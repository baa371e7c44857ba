#version 450
#extension GL_GOOGLE_include_directive : require
#define SIZE 32
#include "bitonic.glsl"
