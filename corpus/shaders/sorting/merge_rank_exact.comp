#version 450
#extension GL_GOOGLE_include_directive : require
#define RUN 64
#define STOP_AT_MATCH
#include "merge_rank.glsl"
