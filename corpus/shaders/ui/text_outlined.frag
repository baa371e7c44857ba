#version 450
#extension GL_GOOGLE_include_directive : require
#define MULTICHANNEL
#define OUTLINE
#include "text.glsl"
