#version 450
#extension GL_GOOGLE_include_directive : require
#define TILE 64
#include "nbody.glsl"
