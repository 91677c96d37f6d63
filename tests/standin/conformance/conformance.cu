// Makes right and wrong CUDA calls and prints what each returned, to compare the stand-in with a
// GPU. If it is told to end, it prints what it has so far.
#include "fixture.h"

#include "allocation.h"
#include "arrays.h"
#include "copies.h"
#include "graphs.h"
#include "pools.h"
#include "process.h"
#include "streams.h"

static void run_in_this_process(size_t first, size_t end, Log *logs)
{
    for (size_t i = first; i < end; i++) {
        results = &logs[i];
        results->length = results->step = 0;
        groups[i].run();
        cudaGetLastError();
        results->is_done = true;
    }
    exit(0);
}

// A call that crashes is noted, and its group is run again without it.
static void run_to_the_end(size_t first, size_t end, Log *logs)
{
    while (first < end) {
        if (!fork())
            run_in_this_process(first, end, logs);
        wait(nullptr);
        while (first < end && logs[first].is_done)
            first++;
        if (first < end) {
            logs[first].crashed[logs[first].crashes++] = logs[first].step;
            first += logs[first].crashes == MAX_CRASHES;
        }
    }
}

int main()
{
    Log *logs = shared<Log>(groups.size());
    for (size_t first = 0, end; first < groups.size(); first = end) {
        for (end = first + 1; end < groups.size() && !groups[end].is_first;)
            end++;
        if (!fork()) {
            run_to_the_end(first, end, logs);
            _exit(0);
        }
    }
    struct sigaction interrupt = {};
    interrupt.sa_handler = [](int) {};
    sigaction(SIGTERM, &interrupt, nullptr);
    while (wait(nullptr) > 0) {
    }
    for (size_t i = 0; i < groups.size(); i++)
        printf("[%s]\n%.*s", groups[i].name, (int)logs[i].length, logs[i].text);
}
