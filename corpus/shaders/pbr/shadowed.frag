#version 450
#extension GL_GOOGLE_include_directive : require
#define SHADOW
#include "material.glsl"
