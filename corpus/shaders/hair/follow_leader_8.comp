#version 450
#extension GL_GOOGLE_include_directive : require
#define SEGMENTS 8
#include "follow_leader.glsl"
