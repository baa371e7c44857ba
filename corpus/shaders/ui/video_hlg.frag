#version 450
#extension GL_GOOGLE_include_directive : require
#define INTERLEAVED
#define HYBRID_LOG
#include "video.glsl"
