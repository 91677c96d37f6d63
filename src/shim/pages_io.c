/* The kernel answers EFAULT where a program would have faulted, so these calls get their pages back
 * first. The C library's buffered ones give large blocks to the kernel directly. */
#undef _FORTIFY_SOURCE
#include <limits.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#include "shim/pages.h"
#include "shim/pages_next.h"

#undef fread_unlocked
#undef fwrite_unlocked

static void touch_parts(const struct iovec *parts, size_t count)
{
    for (size_t i = 0; cw_pages_any() && parts && i < count && count <= IOV_MAX; i++)
        cw_pages_touch((uint64_t)parts[i].iov_base, parts[i].iov_len);
}

static void touch_message(const struct msghdr *message)
{
    if (message && cw_pages_any())
        touch_parts(message->msg_iov, message->msg_iovlen);
}

#define HOOK(type, name, touch, parameters, arguments)                           \
    CW_PAGES_FIND_NEXT(name)                                                     \
    CW_PAGES_EXPORT type name parameters                                         \
    {                                                                            \
        touch;                                                                   \
        return next_##name() arguments; /* NOLINT(bugprone-macro-parentheses) */ \
    }

/* clang-format off */
#define PLAIN(name, pointer) \
    HOOK(ssize_t, name, cw_pages_touch((uint64_t)at, bytes), (int file, pointer at, size_t bytes), (file, at, bytes))
#define WITH(name, pointer, type) \
    HOOK(ssize_t, name, cw_pages_touch((uint64_t)at, bytes), (int file, pointer at, size_t bytes, type more), \
         (file, at, bytes, more))
#define BUFFERED(name, pointer) \
    HOOK(size_t, name, cw_pages_touch((uint64_t)at, size * count), \
         (pointer at, size_t size, size_t count, FILE *file), (at, size, count, file))
#define IN_PARTS(name) \
    HOOK(ssize_t, name, touch_parts(parts, (size_t)count), \
         (int file, const struct iovec *parts, int count), (file, parts, count))
#define IN_PARTS_AT(name) \
    HOOK(ssize_t, name, touch_parts(parts, (size_t)count), \
         (int file, const struct iovec *parts, int count, off_t offset), (file, parts, count, offset))
#define MESSAGE(name, pointer) \
    HOOK(ssize_t, name, touch_message(message), (int file, pointer message, int flags), (file, message, flags))

PLAIN(read, void *) PLAIN(write, const void *)
WITH(pread, void *, off_t) WITH(pwrite, const void *, off_t)
WITH(pread64, void *, off_t) WITH(pwrite64, const void *, off_t)
WITH(recv, void *, int) WITH(send, const void *, int)
BUFFERED(fread, void *) BUFFERED(fwrite, const void *)
BUFFERED(fread_unlocked, void *) BUFFERED(fwrite_unlocked, const void *)
IN_PARTS(readv) IN_PARTS(writev)
IN_PARTS_AT(preadv) IN_PARTS_AT(pwritev) IN_PARTS_AT(preadv64) IN_PARTS_AT(pwritev64)
MESSAGE(recvmsg, struct msghdr *) MESSAGE(sendmsg, const struct msghdr *)
HOOK(ssize_t, sendto, cw_pages_touch((uint64_t)at, bytes),
     (int file, const void *at, size_t bytes, int flags, __CONST_SOCKADDR_ARG to, socklen_t size),
     (file, at, bytes, flags, to, size))
HOOK(ssize_t, recvfrom, cw_pages_touch((uint64_t)at, bytes),
     (int file, void *at, size_t bytes, int flags, __SOCKADDR_ARG from, socklen_t *size),
     (file, at, bytes, flags, from, size))
    /* clang-format on */
