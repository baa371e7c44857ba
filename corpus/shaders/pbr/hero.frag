#version 450
#extension GL_GOOGLE_include_directive : require
#define BASE_MAP
#define NORMAL_MAP
#define METAL_MAP
#define EMISSIVE
#define SHADOW
#define ENVIRONMENT
#define CLEARCOAT
#define LAMPS
#define SPOTS
#define FOG
#define WET
#include "material.glsl"
