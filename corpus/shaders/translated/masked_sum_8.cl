#define FACTOR 8
#include "masked_sum.h"
