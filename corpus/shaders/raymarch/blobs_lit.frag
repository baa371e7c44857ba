#version 450
#extension GL_GOOGLE_include_directive : require
#define SCENE blobs
#define SHADOW
#include "shapes.glsl"
