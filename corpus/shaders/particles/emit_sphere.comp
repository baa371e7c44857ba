#version 450
#extension GL_GOOGLE_include_directive : require
#define SHAPE 3
#include "emit.glsl"
