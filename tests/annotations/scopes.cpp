// Scopes. Each scenario prints what its scopes return.
#include <cuwarden/cuwarden.h>
#include <thread>

#include "scenario.h"

namespace
{

constexpr unsigned ALL = CUWARDEN_NO_LEAKS | CUWARDEN_NO_COPIES | CUWARDEN_NO_ALLOCATIONS;

template <class Work> void within(unsigned flags, const char *rule, Work work)
{
    cuwarden::scope scope("checked", flags);
    if (rule)
        scope.expect(rule);
    work();
    printf("%d\n", scope.end());
}

void forget_one()
{
    device_block(100);
}

void forget_two()
{
    pinned_block(10);
    pinned_block(10);
}

void churn()
{
    OK(cudaFree(device_block(100)));
}

void free_twice()
{
    char *block = device_block(100);
    OK(cudaFree(block));
    cudaFree(block);
}

void leaks()
{
    within(CUWARDEN_NO_LEAKS, nullptr, [] {
        forget_one();
        churn();
        forget_two();
    });
}

void leaks_through_a_reset()
{
    within(CUWARDEN_NO_LEAKS, nullptr, [] {
        forget_one();
        OK(cudaDeviceReset());
    });
}

void frees_too_late()
{
    char *block = nullptr;
    within(CUWARDEN_NO_LEAKS, nullptr, [&] { block = device_block(100); });
    OK(cudaFree(block));
}

void leaks_nothing()
{
    char *earlier = device_block(100), *kept = device_block(100);
    within(CUWARDEN_NO_LEAKS, nullptr, [&] {
        OK(cudaFree(earlier));
        char *block = device_block(100);
        std::thread([=] { OK(cudaFree(block)); }).join();
    });
    OK(cudaFree(kept));
}

void copies()
{
    char *block = device_block(100), byte;
    within(ALL, nullptr, [&] { OK(cudaMemcpy(&byte, block, 1, cudaMemcpyDeviceToHost)); });
    OK(cudaFree(block));
}

void only_fills()
{
    char *block = device_block(100), byte;
    within(ALL, nullptr, [&] {
        OK(cudaMemset(block, 0, 100));
        OK(cudaMemcpy(&byte, block, 0, cudaMemcpyDeviceToHost));
        OK(cudaFree(block));
    });
}

void copies_in_a_graph()
{
    char *block = device_block(100);
    cudaGraph_t graph;
    cudaGraphExec_t launchable;
    within(CUWARDEN_NO_COPIES, nullptr, [&] {
        OK(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal));
        OK(cudaMemcpyAsync(block, block + 50, 50, cudaMemcpyDefault, cudaStreamPerThread));
        OK(cudaStreamEndCapture(cudaStreamPerThread, &graph));
        OK(cudaGraphInstantiate(&launchable, graph, 0));
    });
    within(CUWARDEN_NO_COPIES, nullptr, [&] { OK(cudaGraphLaunch(launchable, nullptr)); });
    OK(cudaGraphExecDestroy(launchable));
    OK(cudaGraphDestroy(graph));
    OK(cudaFree(block));
}

void allocates_in_a_thread()
{
    for (unsigned flags : {ALL | CUWARDEN_THIS_THREAD, ALL})
        within(flags, nullptr, [] { std::thread(churn).join(); });
}

void allocates_every_time()
{
    for (int i = 0; i < 3; i++)
        within(ALL, nullptr, churn);
}

void earns()
{
    within(0, "double-free", free_twice);
    within(CUWARDEN_NO_LEAKS, "leak", forget_one);
    within(0, "api-failure", [] {
        void *block;
        REQUIRE(cudaMalloc(&block, size_t{1} << 50) == cudaErrorMemoryAllocation);
    });
    within(0, "scope-violation", [] { within(ALL, nullptr, churn); });
    within(0, "kernel-overflow", churn);
}

void earns_only_inside()
{
    for (int inside = 1; inside >= 0; inside--)
        within(0, inside ? "double-free" : nullptr, free_twice);
}

void earns_another()
{
    within(0, "out-of-bounds", free_twice);
}

void expects_nonsense()
{
    churn(); // there are no stacks before CUDA starts
    within(0, "dubble-free", churn);
}

void is_misused()
{
    churn();
    cuwarden_scope scope = cuwarden_begin(nullptr, ALL);
    printf("%d\n", cuwarden_end(scope) + cuwarden_end(scope) + cuwarden_end(12345));
    cuwarden_expect(scope, "leak");
    cuwarden_begin("left open", ALL);
}

} // namespace

int main(int, char **argv)
{
    return play(argv[1],
                {SCENARIO(leaks), SCENARIO(leaks_through_a_reset), SCENARIO(frees_too_late),
                 SCENARIO(leaks_nothing), SCENARIO(copies), SCENARIO(only_fills),
                 SCENARIO(copies_in_a_graph), SCENARIO(allocates_in_a_thread),
                 SCENARIO(allocates_every_time), SCENARIO(earns), SCENARIO(earns_only_inside),
                 SCENARIO(earns_another), SCENARIO(expects_nonsense), SCENARIO(is_misused)});
}
