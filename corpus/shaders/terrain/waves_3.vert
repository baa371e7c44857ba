#version 450
#extension GL_GOOGLE_include_directive : require
#define WAVES 3
#include "waves.glsl"
