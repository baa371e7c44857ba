#version 450
#extension GL_GOOGLE_include_directive : require
#define SHAPE 2
#include "emit.glsl"
