#define FACTOR 4
#include "envelope.h"
