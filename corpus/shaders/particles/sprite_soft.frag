#version 450
#extension GL_GOOGLE_include_directive : require
#define SOFT
#include "soft_sprite.glsl"
