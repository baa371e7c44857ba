#version 450
#extension GL_GOOGLE_include_directive : require
#define ANY_HIT
#include "bounding_volumes.glsl"
