#version 450
#extension GL_GOOGLE_include_directive : require
#define DETAIL
#include "clouds.glsl"
