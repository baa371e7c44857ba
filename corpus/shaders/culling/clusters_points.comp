#version 450
#extension GL_GOOGLE_include_directive : require
#define LIGHTS 16
#include "light_clusters.glsl"
