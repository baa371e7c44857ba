#include "random_walk.h"
