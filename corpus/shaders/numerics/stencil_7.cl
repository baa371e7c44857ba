#define RADIUS 3
#include "stencil.h"
