"""Leaks from every kind of frame, and prints the stacks that Python itself sees there."""

import asyncio
import json
import threading
import traceback

import driver

expected = {}


def note(size):
    frames = traceback.extract_stack()[-2::-1]
    expected[size] = [[frame.name, frame.filename, frame.lineno] for frame in frames]
    return size


class Holder:
    def __init__(self, size):
        if size:
            driver.allocate(note(size))

    def __del__(self):
        if self is last:
            driver.allocate(note(8))


def generator():
    yield driver.allocate(note(3))


async def coroutine():
    await asyncio.sleep(0)
    driver.allocate(note(4))


def größe_変数():
    driver.attach()
    driver.allocate(note(5))


last = None
driver.allocate(note(1))
driver.allocate(note(2), driver.held)
list(generator())
asyncio.run(coroutine())
thread = threading.Thread(target=größe_変数)
thread.start()
thread.join()
for size in [0] * 500 + [6]:  # until the interpreter has specialised the call
    Holder(size)
sorted([7], key=lambda size: driver.allocate(note(size)).value)
last = Holder(0)
last.__del__()
last = None
print(json.dumps(expected))
