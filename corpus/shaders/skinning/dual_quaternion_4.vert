#version 450
#extension GL_GOOGLE_include_directive : require
#define INFLUENCES 4
#include "dual_quaternion.glsl"
