"""Threads that are still calling CUDA while the interpreter is taken down."""

import threading

import driver

running = threading.Semaphore(0)


def work(depth):
    if depth:
        return work(depth - 1)
    driver.attach()
    running.release()
    while True:
        driver.free(driver.allocate(64))


for _ in range(6):
    threading.Thread(target=work, args=(40,), daemon=True).start()
for _ in range(6):
    running.acquire()
