/* The recorder's own process, and what the two say to each other over a packet socket. */
#pragma once

#include <glib.h>

#include "cli/record/recorder.h"

struct cw_supervisor_order {
    enum {
        CW_ORDER_FOLLOW,          /* `program` has started */
        CW_ORDER_FINISH,          /* every process has ended */
        CW_ORDER_FINISH_SURVIVORS /* the program has ended, but some of its children have not */
    } kind;
    pid_t program;
};

/* Sent when the session has started and when it has ended. An empty cause means all is well. */
struct cw_supervisor_answer {
    char cause[512];
};

G_GNUC_NORETURN void cw_supervisor_main(int link, const char *home,
                                        const struct cw_recording *recording);
