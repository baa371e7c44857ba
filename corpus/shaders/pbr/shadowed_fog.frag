#version 450
#extension GL_GOOGLE_include_directive : require
#define BASE_MAP
#define SHADOW
#define FOG
#include "material.glsl"
