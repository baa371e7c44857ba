#version 450
#extension GL_GOOGLE_include_directive : require
#define RUN 32
#include "merge_rank.glsl"
