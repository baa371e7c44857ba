#version 450
#extension GL_GOOGLE_include_directive : require
#define OCTAVES 2
#define TERRACED
#include "heightfield.glsl"
