#define FACTOR 16
#include "masked_sum.h"
