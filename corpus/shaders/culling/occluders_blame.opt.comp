#version 450
#extension GL_GOOGLE_include_directive : require
#define BLAME
#include "occluders.glsl"
