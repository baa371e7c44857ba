#version 450
#extension GL_GOOGLE_include_directive : require
#define TARGETS 8
#include "morph.glsl"
