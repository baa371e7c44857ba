#define FACTOR 8
#include "envelope.h"
