#version 450
#extension GL_GOOGLE_include_directive : require
#define DRAG
#define FLOOR
#define BOX
#define ATTRACTORS 2
#include "integrate.glsl"
