#version 450
#extension GL_GOOGLE_include_directive : require
#define FRICTION
#include "contacts.glsl"
