#define RADIUS 1
#include "stencil.h"
