#version 450
#extension GL_GOOGLE_include_directive : require
#define LIGHTS 32
#define SPOTS
#include "light_clusters.glsl"
