#version 450
#extension GL_GOOGLE_include_directive : require
#define THRESHOLD
#include "bloom.glsl"
