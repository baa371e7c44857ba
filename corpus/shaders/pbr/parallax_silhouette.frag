#version 450
#extension GL_GOOGLE_include_directive : require
#define STEPS 16
#define REFINE
#define SILHOUETTE
#include "parallax.glsl"
