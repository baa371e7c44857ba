#version 450
#extension GL_GOOGLE_include_directive : require
#define TARGETS 4
#define NORMALS
#include "morph.glsl"
