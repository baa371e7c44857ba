#version 450
#extension GL_GOOGLE_include_directive : require
#define STEPS 8
#include "parallax.glsl"
