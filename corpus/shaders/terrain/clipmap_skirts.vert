#version 450
#extension GL_GOOGLE_include_directive : require
#define SKIRTS
#define CURVED
#include "clipmap.glsl"
