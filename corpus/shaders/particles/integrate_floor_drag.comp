#version 450
#extension GL_GOOGLE_include_directive : require
#define FLOOR
#define DRAG
#include "integrate.glsl"
