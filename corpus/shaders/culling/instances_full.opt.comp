#version 450
#extension GL_GOOGLE_include_directive : require
#define DISTANCE
#define LOD
#define CONE
#define STATISTICS
#include "instances.glsl"
