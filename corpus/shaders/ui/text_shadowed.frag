#version 450
#extension GL_GOOGLE_include_directive : require
#define DROP_SHADOW
#include "text.glsl"
