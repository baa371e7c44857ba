#define FACTOR 8
#include "checksum.h"
