#version 450
#extension GL_GOOGLE_include_directive : require
#define FLOAT_KEYS
#include "radix_count.glsl"
