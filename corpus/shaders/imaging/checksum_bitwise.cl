#define FACTOR 1
#include "checksum.h"
