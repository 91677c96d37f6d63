/* Threads make correct random calls, and pass blocks to each other through a shared shelf.
 *
 *     random_calls SEED [RULE]      one thread also makes the mistake that RULE names, once
 */
#include <cuda_runtime_api.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    THREADS = 8,
    CALLS = 1500,
    SHELF = 16,
    STREAMS = 3,
    LARGEST = 8192
};

enum kind {
    DEVICE,
    PINNED,
    MANAGED,
    POOLED,
    KINDS
};

/* Whoever holds a block may use it once `last_use` has been waited for. */
struct block {
    char *start;
    size_t bytes;
    enum kind kind;
    cudaEvent_t last_use;
};

struct worker {
    pthread_t thread;
    unsigned short seed[3];
    const char *mistake;
    cudaStream_t streams[STREAMS];
    struct block held[2];
    char host[LARGEST];
};

static struct block shelf[SHELF];
static pthread_mutex_t shelf_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t turn = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;

static void must(cudaError_t status, int line)
{
    if (!status)
        return;
    fprintf(stderr, "line %d: CUDA returned %d\n", line, status);
    abort();
}

#define MUST(call) must(call, __LINE__)

static size_t below(struct worker *worker, size_t limit)
{
    return (size_t)nrand48(worker->seed) % limit;
}

static void allocate(struct worker *worker, struct block *block, cudaStream_t stream)
{
    void **start = (void **)&block->start;
    block->bytes = 64 + below(worker, LARGEST - 64);
    block->kind = below(worker, KINDS);
    if (block->kind == DEVICE)
        MUST(cudaMalloc(start, block->bytes));
    else if (block->kind == PINNED)
        MUST(cudaMallocHost(start, block->bytes));
    else if (block->kind == MANAGED)
        MUST(cudaMallocManaged(start, block->bytes, cudaMemAttachGlobal));
    else
        MUST(cudaMallocAsync(start, block->bytes, stream));
    MUST(cudaMemsetAsync(*start, 0, block->bytes, stream));
    MUST(cudaEventCreate(&block->last_use));
    MUST(cudaEventRecord(block->last_use, stream));
}

static void release(struct block *block, cudaStream_t stream)
{
    if (!block->start)
        return;
    MUST(cudaStreamWaitEvent(stream, block->last_use, 0));
    if (block->kind == POOLED)
        MUST(cudaFreeAsync(block->start, stream));
    else
        MUST(block->kind == PINNED ? cudaFreeHost(block->start) : cudaFree(block->start));
    MUST(cudaEventDestroy(block->last_use));
    block->start = NULL;
}

static void post(void *semaphore)
{
    sem_post(semaphore);
}

static void wait_by_callback(cudaEvent_t event, cudaStream_t stream)
{
    sem_t done;
    sem_init(&done, 0, 0);
    MUST(cudaStreamWaitEvent(stream, event, 0));
    MUST(cudaLaunchHostFunc(stream, post, &done));
    sem_wait(&done);
}

static void await(struct worker *worker, const struct block *block, cudaStream_t stream)
{
    size_t way = below(worker, 64);
    if (way == 0)
        MUST(cudaDeviceSynchronize());
    else if (way == 1)
        wait_by_callback(block->last_use, worker->streams[below(worker, STREAMS)]);
    else if (way < 6)
        MUST(cudaEventSynchronize(block->last_use));
    else if (way > 12 || cudaEventQuery(block->last_use))
        MUST(cudaStreamWaitEvent(stream, block->last_use, 0));
}

static void fill_by_graph(char *start, size_t bytes, cudaStream_t stream)
{
    cudaGraph_t graph;
    cudaGraphExec_t exec;
    cudaGraphNode_t node;
    MUST(cudaGraphCreate(&graph, 0));
    MUST(cudaGraphAddMemsetNode(&node, graph, NULL, 0,
                                &(struct cudaMemsetParams){start, 0, 1, 1, bytes, 1}));
    MUST(cudaGraphInstantiate(&exec, graph, 0));
    MUST(cudaGraphLaunch(exec, stream));
    MUST(cudaGraphExecDestroy(exec));
    MUST(cudaGraphDestroy(graph));
}

static void use(struct worker *worker, cudaStream_t stream)
{
    struct block *to = &worker->held[0], *from = &worker->held[1];
    size_t room = to->bytes < from->bytes ? to->bytes : from->bytes;
    size_t bytes = 8 + below(worker, room - 7), way = below(worker, 16);
    char *target = to->start + below(worker, to->bytes - bytes + 1);
    await(worker, to, stream);
    await(worker, from, stream);
    if (way == 0)
        fill_by_graph(target, bytes, stream);
    else if (way < 5)
        MUST(cudaMemsetAsync(target, 1, bytes, stream));
    else if (way < 7)
        MUST(cudaMemcpyAsync(worker->host, target, bytes, cudaMemcpyDefault, stream));
    else if (way < 10)
        MUST(cudaMemcpy2DAsync(target, bytes / 4, from->start, bytes / 8, bytes / 8, 4,
                               cudaMemcpyDefault, stream));
    else
        MUST(cudaMemcpyAsync(target, from->start, bytes, cudaMemcpyDefault, stream));
    MUST(cudaEventRecord(to->last_use, stream));
    MUST(cudaEventRecord(from->last_use, stream));
}

static void trade(struct worker *worker, struct block *block)
{
    pthread_mutex_lock(&shelf_lock);
    struct block *place = &shelf[below(worker, SHELF)], taken = *place;
    *place = *block;
    pthread_mutex_unlock(&shelf_lock);
    *block = taken;
}

static void call_at_random(struct worker *worker)
{
    size_t choice = below(worker, 100), index = below(worker, STREAMS + 2);
    cudaStream_t stream = index < STREAMS    ? worker->streams[index]
                          : index == STREAMS ? cudaStreamPerThread
                                             : cudaStreamLegacy;
    struct block *block = &worker->held[below(worker, 2)];
    if (choice < 10)
        release(block, stream);
    else if (choice < 30)
        trade(worker, block);
    for (int i = 0; i < 2; i++) {
        if (!worker->held[i].start)
            allocate(worker, &worker->held[i], stream);
    }
    use(worker, stream);
    if (choice == 99 && index < STREAMS) {
        MUST(cudaStreamDestroy(stream));
        MUST(cudaStreamCreateWithFlags(&worker->streams[index], below(worker, 2)));
    }
}

/* The others stand still meanwhile: their allocations and waits could put the mistake right. */
static void err(const char *rule)
{
    char *block, *pooled;
    cudaStream_t first, second;
    MUST(cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking));
    MUST(cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking));
    MUST(cudaMalloc((void **)&block, 1000));
    MUST(cudaMallocAsync((void **)&pooled, 1000, first));
    cudaMemsetAsync(block, 0, strcmp(rule, "out-of-bounds") ? 1000 : 1001, first);
    MUST(cudaMemsetAsync(block, 1, 1000, strcmp(rule, "stream-race") ? first : second));
    MUST(cudaFreeAsync(pooled, strcmp(rule, "stream-order") ? first : second));
    if (strcmp(rule, "leak") != 0)
        MUST(cudaFree(block));
    if (!strcmp(rule, "double-free"))
        cudaFree(block);
    if (!strcmp(rule, "use-after-free"))
        cudaMemset(block, 0, 1000);
    MUST(cudaStreamDestroy(first));
    MUST(cudaStreamDestroy(second));
}

static void *work(void *data)
{
    struct worker *worker = data;
    size_t fateful = below(worker, CALLS);
    for (int i = 0; i < STREAMS; i++)
        MUST(cudaStreamCreateWithFlags(&worker->streams[i], i % 2));
    for (size_t call = 0; call < CALLS; call++) {
        if (worker->mistake && call == fateful) {
            pthread_rwlock_wrlock(&turn);
            err(worker->mistake);
        } else {
            pthread_rwlock_rdlock(&turn);
            call_at_random(worker);
        }
        pthread_rwlock_unlock(&turn);
    }
    pthread_rwlock_rdlock(&turn);
    for (int i = 0; i < 2; i++)
        release(&worker->held[i], worker->streams[i]);
    pthread_rwlock_unlock(&turn);
    return NULL;
}

int main(int argc, char **argv)
{
    static struct worker workers[THREADS];
    if (argc < 2)
        return 2;
    workers[0].mistake = argv[2];
    for (int i = 0; i < THREADS; i++) {
        workers[i].seed[1] = (unsigned short)strtoul(argv[1], NULL, 10);
        workers[i].seed[2] = (unsigned short)i;
        pthread_create(&workers[i].thread, NULL, work, &workers[i]);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(workers[i].thread, NULL);
    for (int i = 0; i < SHELF; i++)
        release(&shelf[i], cudaStreamLegacy);
    MUST(cudaDeviceSynchronize());
    return 0;
}
