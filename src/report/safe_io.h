/* File I/O that is safe inside the watched program: no descriptor is kept, no signal raised. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* /proc/self is empty once the main thread has called pthread_exit. */
#define CW_PROC "/proc/thread-self/"

/* Each returns how many bytes it wrote, and leaves errno set if that is not all. */
size_t cw_safe_write(int descriptor, const char *bytes, size_t size);
size_t cw_safe_write_file(const char *path, int flags, const char *bytes, size_t size);

/* As much of the file as fits before a NUL, and nothing if it cannot be read. Returns the length.
 */
size_t cw_read_start(const char *path, char *text, size_t room);

/* The path from the root, for the caller to free: the program may change its folder. */
char *cw_absolute_path(const char *path);

/* Names the file behind a descriptor, so that two can be compared. Empty if it is closed. */
struct cw_file_identity {
    char text[48];
    bool holds_data; /* a regular file or a socket */
};
struct cw_file_identity cw_file_identity(int descriptor);
