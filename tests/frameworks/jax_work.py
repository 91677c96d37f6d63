"""Gradient descent in JAX."""

import os

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
os.environ["XLA_FLAGS"] = "--xla_gpu_deterministic_ops=true --xla_gpu_autotune_level=0"

import jax  # noqa: E402
import numpy  # noqa: E402

assert jax.default_backend() == "gpu"


@jax.jit
def step(weights, inputs):
    loss, gradient = jax.value_and_grad(lambda w: (jax.numpy.tanh(inputs @ w) ** 2).mean())(weights)
    return weights - 0.1 * gradient, loss


random = numpy.random.default_rng(1)
weights = jax.random.normal(jax.random.key(0), (256, 256))
for _ in range(50):
    weights, loss = step(weights, jax.device_put(random.random((64, 256), dtype=numpy.float32)))
    print(float(loss))
print(numpy.asarray(weights).sum())
