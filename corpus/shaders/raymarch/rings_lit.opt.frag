#version 450
#extension GL_GOOGLE_include_directive : require
#define SCENE rings
#define SHADOW
#include "shapes.glsl"
