#version 450
#extension GL_GOOGLE_include_directive : require
#define SHAPE 1
#include "emit.glsl"
