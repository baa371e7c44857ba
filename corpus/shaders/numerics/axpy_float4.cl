#define VALUE float4
#include "axpy.h"
