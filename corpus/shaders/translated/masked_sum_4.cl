#define FACTOR 4
#include "masked_sum.h"
