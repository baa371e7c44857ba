#version 450
#extension GL_GOOGLE_include_directive : require
#define BIRTH 0x48u
#define SURVIVAL 0xcu
#define AGEING
#include "life.glsl"
