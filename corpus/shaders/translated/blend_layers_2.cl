#define FACTOR 2
#include "blend_layers.h"
