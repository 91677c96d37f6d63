/* The lttng-relayd that a run streams to. */
#pragma once

#include <stdbool.h>

struct cw_relay {
    char *host; /* an IPv6 address has no brackets here */
    unsigned control_port, data_port;
};

/* Reads HOST[:CONTROL_PORT[:DATA_PORT]], with or without LTTng's `net://` before it. */
bool cw_relay_parse(const char *text, struct cw_relay *relay);

/* Opens an idle connection, which becomes readable when the relay ends: LTTng itself tells nobody.
 * Returns it with the session's URL, or -1 with the cause. `path` is the folder on the relay. */
int cw_relay_connect(const struct cw_relay *relay, const char *path, char **url, char **cause);
