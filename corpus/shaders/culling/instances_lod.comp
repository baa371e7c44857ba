#version 450
#extension GL_GOOGLE_include_directive : require
#define DISTANCE
#define LOD
#include "instances.glsl"
