"""Steps through a caching allocator. With the argument `keep` every step's output is kept."""

import ctypes
import sys

cache = ctypes.CDLL(sys.argv[1])
cache.make_tensor.restype = ctypes.c_void_p
cache.drop_tensor.argtypes = [ctypes.c_void_p]
cache.reported_balance.restype = ctypes.c_int64

weights = [cache.make_tensor() for _ in range(40)]
for step in range(200):
    inputs = cache.make_tensor()
    output = cache.make_tensor()  # output
    gradient = cache.make_tensor()  # gradient
    for tensor in [inputs, gradient] + [output] * ("keep" not in sys.argv):
        cache.drop_tensor(tensor)
print(cache.reported_balance() >> 22)
