#version 450
#extension GL_GOOGLE_include_directive : require
#define WAVES 1
#include "waves.glsl"
