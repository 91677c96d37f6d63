#pragma once

#include <cuda.h>
#include <cuda_runtime_api.h>
#include <stdlib.h>
#include <string.h>

#include "tests/unit.h"

#define OK(call) assert_int_equal(call, 0)
#define MIB ((size_t)1 << 20)
