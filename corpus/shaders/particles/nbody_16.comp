#version 450
#extension GL_GOOGLE_include_directive : require
#define TILE 16
#include "nbody.glsl"
