#define FACTOR 4
#include "blend_layers.h"
