#version 450
#extension GL_GOOGLE_include_directive : require
#define ERODE
#define RAMP
#include "soft_sprite.glsl"
