#define VALUE float
#include "axpy.h"
