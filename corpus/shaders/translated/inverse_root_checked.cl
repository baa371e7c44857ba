#define STEPS 3
#define UNTIL_SETTLED
#include "inverse_root.h"
