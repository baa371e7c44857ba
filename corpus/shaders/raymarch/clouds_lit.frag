#version 450
#extension GL_GOOGLE_include_directive : require
#define DETAIL
#define SELF_SHADOW
#include "clouds.glsl"
