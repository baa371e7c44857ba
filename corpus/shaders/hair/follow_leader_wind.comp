#version 450
#extension GL_GOOGLE_include_directive : require
#define SEGMENTS 6
#define WIND
#define HEAD
#include "follow_leader.glsl"
