#version 450
#extension GL_GOOGLE_include_directive : require
#define SHAPE 0
#include "emit.glsl"
