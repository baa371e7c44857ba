#version 450
#extension GL_GOOGLE_include_directive : require
#define FADE
#define SPARKS
#include "lifecycle.glsl"
