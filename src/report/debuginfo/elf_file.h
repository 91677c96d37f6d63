/* A mapped ELF file, the separate file with its debug information, and its functions' names. */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>

struct cw_elf_file {
    Elf *elf;
    Dwarf *dwarf; /* NULL if it has no debug information */
};

bool cw_elf_open(struct cw_elf_file *file, const char *path);
void cw_elf_close(struct cw_elf_file *file);
bool cw_elf_has_build_id(const struct cw_elf_file *file, const char *build_id);

/* The file that holds a stripped file's debug information, by build id or by its debug link. */
bool cw_elf_open_debug(struct cw_elf_file *debug, const struct cw_elf_file *file, const char *path,
                       const char *build_id);
/* The file that dwz moved shared debug information to. Left to itself, libdw keeps it open. */
bool cw_elf_open_shared_debug(struct cw_elf_file *shared, Dwarf *dwarf);

struct cw_elf_function {
    uint64_t first, end;
    const char *name;
};

/* Sorted by address, for the caller to free. */
struct cw_elf_function *cw_elf_functions(const struct cw_elf_file *file, size_t *count);
