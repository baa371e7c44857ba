#version 450
#extension GL_GOOGLE_include_directive : require
#define BASE_MAP
#define WET
#include "material.glsl"
