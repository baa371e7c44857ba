#version 450
#extension GL_GOOGLE_include_directive : require
#define SECOND_LOBE
#include "shade.glsl"
