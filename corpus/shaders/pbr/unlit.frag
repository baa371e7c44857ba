#version 450
#extension GL_GOOGLE_include_directive : require
#define BASE_MAP
#define UNLIT
#include "material.glsl"
