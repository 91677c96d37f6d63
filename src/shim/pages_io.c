/* The kernel answers EFAULT where a program would have faulted, so these calls get their pages back
 * first. The C library's buffered ones give large blocks to the kernel directly. */
#undef _FORTIFY_SOURCE
#include <aio.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/syscall.h>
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

static void touch_messages(const struct mmsghdr *messages, unsigned count)
{
    for (unsigned i = 0; cw_pages_any() && messages && i < count && i < IOV_MAX; i++)
        touch_message(&messages[i].msg_hdr);
}

/* In each of these the second argument says where, and the third how much. */
static void touch_by_number(long number, uint64_t at, uint64_t count)
{
    switch (number) {
    case SYS_read:
    case SYS_write:
    case SYS_pread64:
    case SYS_pwrite64:
    case SYS_recvfrom:
    case SYS_sendto:
        cw_pages_touch(at, count);
        break;
    case SYS_readv:
    case SYS_writev:
    case SYS_preadv:
    case SYS_pwritev:
    case SYS_preadv2:
    case SYS_pwritev2:
        touch_parts((const struct iovec *)at, (unsigned)count);
        break;
    case SYS_recvmsg:
    case SYS_sendmsg:
        touch_message((const struct msghdr *)at);
        break;
    case SYS_recvmmsg:
    case SYS_sendmmsg:
        touch_messages((const struct mmsghdr *)at, (unsigned)count);
        break;
    }
}

CW_PAGES_FIND_NEXT(syscall)

/* Like the C library's, it passes on six arguments, however many were given. */
CW_PAGES_EXPORT long syscall(long number, ...)
{
    uint64_t given[6];
    va_list list;
    va_start(list, number);
    for (size_t i = 0; i < sizeof given / sizeof *given; i++)
        given[i] = va_arg(list, uint64_t);
    va_end(list);
    touch_by_number(number, given[1], given[2]);
    return next_syscall()(number, given[0], given[1], given[2], given[3], given[4], given[5]);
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
#define IN_PARTS_WITH_FLAGS(name) \
    HOOK(ssize_t, name, touch_parts(parts, (size_t)count), \
         (int file, const struct iovec *parts, int count, off_t offset, int flags), \
         (file, parts, count, offset, flags))
#define IN_BACKGROUND(name, pointer) \
    HOOK(int, name, cw_pages_touch((uint64_t)request->aio_buf, request->aio_nbytes), (pointer request), (request))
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
IN_PARTS_WITH_FLAGS(preadv2) IN_PARTS_WITH_FLAGS(pwritev2)
IN_PARTS_WITH_FLAGS(preadv64v2) IN_PARTS_WITH_FLAGS(pwritev64v2)
IN_BACKGROUND(aio_read, struct aiocb *) IN_BACKGROUND(aio_write, struct aiocb *)
IN_BACKGROUND(aio_read64, struct aiocb64 *) IN_BACKGROUND(aio_write64, struct aiocb64 *)
MESSAGE(recvmsg, struct msghdr *) MESSAGE(sendmsg, const struct msghdr *)
HOOK(int, sendmmsg, touch_messages(messages, count),
     (int file, struct mmsghdr *messages, unsigned count, int flags), (file, messages, count, flags))
HOOK(int, recvmmsg, touch_messages(messages, count),
     (int file, struct mmsghdr *messages, unsigned count, int flags, struct timespec *limit),
     (file, messages, count, flags, limit))
HOOK(ssize_t, sendto, cw_pages_touch((uint64_t)at, bytes),
     (int file, const void *at, size_t bytes, int flags, __CONST_SOCKADDR_ARG to, socklen_t size),
     (file, at, bytes, flags, to, size))
HOOK(ssize_t, recvfrom, cw_pages_touch((uint64_t)at, bytes),
     (int file, void *at, size_t bytes, int flags, __SOCKADDR_ARG from, socklen_t *size),
     (file, at, bytes, flags, from, size))
    /* clang-format on */
