#define BARRIER
#include "random_walk.h"
