#include "process/host_memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "report/safe_io.h"

enum {
    DRIVER_CHUNK = 2 << 20
};

/* The driver carves small pinned blocks from shared anonymous chunks, and managed ones from its
 * device file; both stay readable after a free. */
static enum cw_whereabouts judge(uint64_t first, const char *permissions_on)
{
    if (permissions_on[0] != 'r')
        return CW_NOWHERE;
    bool chunk = permissions_on[3] == 's' && first % DRIVER_CHUNK == 0 &&
                 strstr(permissions_on, " /dev/zero");
    return chunk || strstr(permissions_on, " /dev/nvidia") ? CW_DRIVER_SURPLUS : CW_HOST_MEMORY;
}

enum cw_whereabouts cw_locate_on_host(uint64_t address)
{
    FILE *maps = fopen(CW_PROC "maps", "rce");
    if (!maps)
        return CW_NO_ANSWER;
    enum cw_whereabouts whereabouts = CW_NOWHERE;
    char *line = NULL, *rest;
    size_t capacity = 0;
    while (getline(&line, &capacity, maps) > 0) {
        uint64_t first = strtoull(line, &rest, 16), end = strtoull(rest + 1, &rest, 16);
        if (address >= first && address < end)
            whereabouts = judge(first, rest + 1);
        if (address < end)
            break;
    }
    if (ferror(maps))
        whereabouts = CW_NO_ANSWER;
    free(line);
    fclose(maps);
    return whereabouts;
}
