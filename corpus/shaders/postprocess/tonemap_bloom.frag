#version 450
#extension GL_GOOGLE_include_directive : require
#define CURVE reinhard
#define BLOOM
#define VIGNETTE
#include "tonemap.glsl"
