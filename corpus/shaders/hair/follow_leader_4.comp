#version 450
#extension GL_GOOGLE_include_directive : require
#define SEGMENTS 4
#include "follow_leader.glsl"
