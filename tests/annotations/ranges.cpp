// NVTX ranges. A fill's size says which ranges it should be in.
#include <nvtx3/nvToolsExt.h>
#include <string>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

#include "scenario.h"

namespace
{

void fill(size_t bytes)
{
    char *block = device_block(bytes);
    OK(cudaMemset(block, 0, bytes));
    OK(cudaFree(block));
}

nvtxEventAttributes_t named(nvtxMessageType_t type, nvtxMessageValue_t message)
{
    nvtxEventAttributes_t event = {};
    event.version = NVTX_VERSION;
    event.size = NVTX_EVENT_ATTRIB_STRUCT_SIZE;
    event.messageType = type;
    event.message = message;
    return event;
}

void forms()
{
    nvtxRangePushA("before CUDA");
    fill(1);
    nvtxRangePushW(L"größe 数");
    fill(2);
    std::thread([] { fill(3); }).join();
    nvtxRangePop();

    nvtxDomainHandle_t domain = nvtxDomainCreateA("io");
    nvtxMessageValue_t message;
    message.registered = nvtxDomainRegisterStringW(domain, L"load");
    nvtxEventAttributes_t event = named(NVTX_MESSAGE_TYPE_REGISTERED, message);
    nvtxDomainRangePushEx(domain, &event);
    fill(4);
    nvtxRangePop(); // the default domain's, from under the other's
    nvtxDomainRangePop(domain);
    nvtxRangePop(); // one too many
    fill(5);

    nvtxRangeId_t first = nvtxRangeStartA("first"), second = nvtxRangeStartA("second");
    fill(6);
    std::thread([=] { nvtxRangeEnd(second); }).join();
    fill(7);
    nvtxRangeEnd(first);
    nvtxRangeEnd(first);
    fill(8);
    REQUIRE(!nvtxDomainCreateA("TSL"));
}

void findings()
{
    nvtxRangePushA("epoch");
    nvtxRangePushA("step");
    char *block = device_block(64);
    cudaMemset(block, 0, 65);
    nvtxRangePop();
    nvtxRangePop();
}

void endless_names()
{
    fill(1);
    for (int i = 0; i < 100000; i++) {
        nvtxRangePushA(("step " + std::to_string(i)).c_str());
        if (i == 99999)
            fill(2);
        nvtxRangePop();
    }
    nvtxRangePushA("step 7");
    fill(3);
    nvtxRangePop();
}

void extremes()
{
    for (int i = 0; i < 1000; i++)
        REQUIRE(nvtxRangePushA(i ? nullptr : std::string(100000, 'x').c_str()) == i);
    fill(1);
    for (int i = 999; i >= 0; i--)
        REQUIRE(nvtxRangePop() == i);
    fill(2);
    for (int i = 0; i < 10000; i++)
        nvtxRangeStartA("never ended");
    if (!fork())
        _exit(nvtxRangePushA("child") || nvtxRangePop());
    int status;
    REQUIRE(wait(&status) > 0 && !status);
}

void which_tool()
{
    if (const char *own = getenv("OWN_TOOL"))
        setenv("NVTX_INJECTION64_PATH", own, 0);
    printf("%d\n", nvtxRangePushA("range"));
    fill(1);
}

} // namespace

int main(int, char **argv)
{
    return play(argv[1], {SCENARIO(forms), SCENARIO(findings), SCENARIO(endless_names),
                          SCENARIO(extremes), SCENARIO(which_tool)});
}
