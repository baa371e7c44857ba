#version 450
#extension GL_GOOGLE_include_directive : require
#define FRICTION
#define SLEEP
#include "contacts.glsl"
