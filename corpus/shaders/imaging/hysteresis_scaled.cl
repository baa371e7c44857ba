#define SCALED
#include "hysteresis.h"
