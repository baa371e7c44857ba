#version 450
#extension GL_GOOGLE_include_directive : require
#define ATLAS
#include "billboard.glsl"
