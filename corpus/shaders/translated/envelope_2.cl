#define FACTOR 2
#include "envelope.h"
