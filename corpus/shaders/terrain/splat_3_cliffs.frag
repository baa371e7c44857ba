#version 450
#extension GL_GOOGLE_include_directive : require
#define LAYERS 3
#define CLIFFS
#include "splat.glsl"
