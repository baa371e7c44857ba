#version 450
#extension GL_GOOGLE_include_directive : require
#define INTERLEAVED
#define CHROMA_KEY
#include "video.glsl"
