#define SOFT
#include "levels.h"
