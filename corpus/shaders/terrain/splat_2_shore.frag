#version 450
#extension GL_GOOGLE_include_directive : require
#define LAYERS 2
#define SHORE
#include "splat.glsl"
