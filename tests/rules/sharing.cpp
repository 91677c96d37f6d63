// Memory of another process. Each case starts its own program again, as the importer.
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <optional>

#include "cases.h"

// In the importer, the handle of a block of 2 MiB. The exporter waits for it, and gets none.
static std::optional<cudaIpcMemHandle_t> share(const char *name, bool bug)
{
    cudaIpcMemHandle_t handle;
    if (getenv("IMPORTER"))
        return read(STDIN_FILENO, &handle, sizeof handle) > 0 ? std::optional(handle)
                                                              : std::nullopt;
    Device d(2 * MiB);
    DO(cudaIpcGetMemHandle(&handle, d));
    int ends[2], status = 0;
    DO(pipe(ends) || write(ends[1], &handle, sizeof handle) < 0 || dup2(ends[0], STDIN_FILENO));
    setenv("IMPORTER", "1", 1);
    const char *words[] = {"importer", bug ? "bug" : "ok", name, nullptr};
    pid_t child;
    DO(posix_spawn(&child, "/proc/self/exe", nullptr, nullptr, (char **)words, environ) ||
       waitpid(child, &status, 0) < 0 || status);
    unsetenv("IMPORTER");
    return std::nullopt;
}

ERROR(copy_past_an_imported_block, "out-of-bounds", "100 bytes past|IPC mapping")
{
    if (auto handle = share(__func__, bug)) {
        char *d;
        DO(cudaIpcOpenMemHandle((void **)&d, *handle, cudaIpcMemLazyEnablePeerAccess));
        AT(cudaMemcpy(host, d + 100, bug ? 2 * MiB : MiB, D2H));
        DO(cudaIpcCloseMemHandle(d));
    }
}

ERROR(opened_twice_and_closed_once, "leak", "1 IPC mapping")
{
    if (auto handle = share(__func__, bug)) {
        void *d;
        for (int i = 0; i < 2; i++)
            AT(cudaIpcOpenMemHandle(&d, *handle, cudaIpcMemLazyEnablePeerAccess));
        DO(cudaIpcCloseMemHandle(d));
        DO(cudaMemset(d, 0, KiB));
        if (!bug)
            DO(cudaIpcCloseMemHandle(d));
    }
}
