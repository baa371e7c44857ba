#version 450
#extension GL_GOOGLE_include_directive : require
#define THRESHOLD
#define FIREFLIES
#include "bloom.glsl"
