#version 450
#extension GL_GOOGLE_include_directive : require
#define TILE 32
#define CUTOFF
#include "nbody.glsl"
