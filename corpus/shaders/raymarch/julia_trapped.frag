#version 450
#extension GL_GOOGLE_include_directive : require
#define JULIA
#define TRAP
#include "fractal.glsl"
