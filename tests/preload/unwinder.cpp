#include <cstdio>
#include <pthread.h>
#include <stdexcept>

struct Witness {
    ~Witness()
    {
        puts("destroyed");
    }
};

extern "C" void unwind()
{
    try {
        Witness thrown_past;
        throw std::runtime_error("caught");
    } catch (const std::exception &error) {
        puts(error.what());
    }
    Witness exited_past;
    pthread_exit(nullptr);
}
