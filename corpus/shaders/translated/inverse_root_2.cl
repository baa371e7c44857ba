#define STEPS 2
#include "inverse_root.h"
