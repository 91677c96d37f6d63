#include "standin/runtime/runtime.h"

const int cw_runtime_version = 12090;
