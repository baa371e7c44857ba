#version 450
#extension GL_GOOGLE_include_directive : require
#define WAVES 2
#define SHALLOWS
#include "waves.glsl"
