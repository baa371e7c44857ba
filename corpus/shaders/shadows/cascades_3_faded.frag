#version 450
#extension GL_GOOGLE_include_directive : require
#define CASCADES 3
#define FADE
#include "cascades.glsl"
