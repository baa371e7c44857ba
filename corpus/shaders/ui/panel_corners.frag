#version 450
#extension GL_GOOGLE_include_directive : require
#define CORNERS
#define BORDER
#include "panel.glsl"
