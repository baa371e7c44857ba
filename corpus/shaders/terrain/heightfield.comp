#version 450
#extension GL_GOOGLE_include_directive : require
#define OCTAVES 6
#include "heightfield.glsl"
