#include "cli/record/relay.h"

#include <errno.h>
#include <glib.h>
#include <netdb.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    CONTROL_PORT = 5342, /* lttng-relayd's defaults */
    DATA_PORT = 5343,
    CONNECT_SECONDS = 10
};

static bool read_port(const GMatchInfo *match, const char *name, unsigned *port)
{
    g_autofree char *text = g_match_info_fetch_named(match, name);
    guint64 number = *port;
    if (text && *text && !g_ascii_string_to_unsigned(text, 10, 1, G_MAXUINT16, &number, NULL))
        return false;
    *port = (unsigned)number;
    return true;
}

bool cw_relay_parse(const char *text, struct cw_relay *relay)
{
    g_autoptr(GRegex) form =
        g_regex_new("^(net6?://)?(?|(?<host>[a-zA-Z0-9_.-]+)|\\[(?<host>[[:xdigit:]:.]+)\\])"
                    "(:(?<control>\\d+)(:(?<data>\\d+))?)?/?$",
                    G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    *relay = (struct cw_relay){.control_port = CONTROL_PORT, .data_port = DATA_PORT};
    if (!g_regex_match(form, text, 0, &match) ||
        !read_port(match, "control", &relay->control_port) ||
        !read_port(match, "data", &relay->data_port))
        return false;
    relay->host = g_match_info_fetch_named(match, "host");
    return true;
}

static int connect_to(const struct addrinfo *address)
{
    int connection = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (connection < 0)
        return -1;
    struct timeval patience = {.tv_sec = CONNECT_SECONDS};
    setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    if (connect(connection, address->ai_addr, address->ai_addrlen) == 0)
        return connection;
    int failure = errno == EINPROGRESS ? ETIMEDOUT : errno;
    close(connection);
    errno = failure;
    return -1;
}

/* By number, so that LTTng reaches the very address that answered. */
static char *url_of(const struct addrinfo *address, const struct cw_relay *relay, const char *path)
{
    char host[NI_MAXHOST] = "";
    getnameinfo(address->ai_addr, address->ai_addrlen, host, sizeof host, NULL, 0, NI_NUMERICHOST);
    bool six = address->ai_family == AF_INET6;
    return g_strdup_printf("%s%s%s:%u:%u/%s", six ? "net6://[" : "net://", host, six ? "]" : "",
                           relay->control_port, relay->data_port, path);
}

int cw_relay_connect(const struct cw_relay *relay, const char *path, char **url, char **cause)
{
    g_autofree char *port = g_strdup_printf("%u", relay->control_port);
    struct addrinfo *addresses = NULL;
    int status =
        getaddrinfo(relay->host, port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &addresses);
    int connection = -1;
    for (const struct addrinfo *at = addresses; at && connection < 0; at = at->ai_next)
        if ((connection = connect_to(at)) >= 0)
            *url = url_of(at, relay, path);
    if (connection < 0)
        *cause = g_strdup_printf("cannot reach the relay at %s, port %s: %s", relay->host, port,
                                 status ? gai_strerror(status) : g_strerror(errno));
    if (addresses)
        freeaddrinfo(addresses);
    return connection;
}
