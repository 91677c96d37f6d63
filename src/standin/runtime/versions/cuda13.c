#include "standin/runtime/runtime.h"

const int cw_runtime_version = 13000;
