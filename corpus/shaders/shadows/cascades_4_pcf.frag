#version 450
#extension GL_GOOGLE_include_directive : require
#define CASCADES 4
#define PCF
#include "cascades.glsl"
