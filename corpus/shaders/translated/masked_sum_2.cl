#define FACTOR 2
#include "masked_sum.h"
