#version 450
#extension GL_GOOGLE_include_directive : require
#define TILE
#include "nine_slice.glsl"
