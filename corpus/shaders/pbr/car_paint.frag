#version 450
#extension GL_GOOGLE_include_directive : require
#define CLEARCOAT
#define ENVIRONMENT
#include "material.glsl"
