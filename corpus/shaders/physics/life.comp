#version 450
#extension GL_GOOGLE_include_directive : require
#define BIRTH 0x8u
#define SURVIVAL 0xcu
#include "life.glsl"
