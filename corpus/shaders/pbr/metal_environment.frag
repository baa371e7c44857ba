#version 450
#extension GL_GOOGLE_include_directive : require
#define BASE_MAP
#define METAL_MAP
#define ENVIRONMENT
#include "material.glsl"
