#include "report/debuginfo/elf_file.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    BUILD_ID_BYTES_MAX = 64,
    BUILD_ID_TEXT = 2 * BUILD_ID_BYTES_MAX + 1
};

bool cw_elf_open(struct cw_elf_file *file, const char *path)
{
    *file = (struct cw_elf_file){0};
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (descriptor < 0)
        return false;
    elf_version(EV_CURRENT);
    file->elf = elf_begin(descriptor, ELF_C_READ_MMAP, NULL);
    if (elf_kind(file->elf) == ELF_K_ELF)
        file->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
    if (elf_kind(file->elf) != ELF_K_ELF || elf_cntl(file->elf, ELF_C_FDREAD))
        cw_elf_close(file);
    close(descriptor);
    return file->elf;
}

void cw_elf_close(struct cw_elf_file *file)
{
    dwarf_end(file->dwarf);
    elf_end(file->elf);
    *file = (struct cw_elf_file){0};
}

static void spell(char text[BUILD_ID_TEXT], const unsigned char *bytes, ssize_t count)
{
    text[0] = '\0';
    for (ssize_t i = 0; i < count && i < BUILD_ID_BYTES_MAX; i++)
        snprintf(text + 2 * i, 3, "%02x", bytes[i]);
}

bool cw_elf_has_build_id(const struct cw_elf_file *file, const char *build_id)
{
    const void *bytes = NULL;
    ssize_t count = dwelf_elf_gnu_build_id(file->elf, &bytes);
    char text[BUILD_ID_TEXT];
    spell(text, bytes, count);
    return !strcmp(text, build_id);
}

static bool open_build(struct cw_elf_file *file, const char *path, const char *build_id)
{
    if (cw_elf_open(file, path) && !(file->dwarf && cw_elf_has_build_id(file, build_id)))
        cw_elf_close(file);
    return file->elf;
}

static bool open_installed(struct cw_elf_file *file, const char *build_id)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "/usr/lib/debug/.build-id/%.2s/%s.debug", build_id, build_id + 2);
    return open_build(file, path, build_id);
}

bool cw_elf_open_debug(struct cw_elf_file *debug, const struct cw_elf_file *file, const char *path,
                       const char *build_id)
{
    if (strlen(build_id) < 2)
        return false;
    if (open_installed(debug, build_id))
        return true;
    GElf_Word checksum;
    const char *link = dwelf_elf_gnu_debuglink(file->elf, &checksum), *slash = strrchr(path, '/');
    static const char *const folders[] = {"", ".debug/"};
    for (int i = 0; link && slash && i < 2; i++) {
        char beside[PATH_MAX];
        snprintf(beside, sizeof beside, "%.*s/%s%s", (int)(slash - path), path, folders[i], link);
        if (open_build(debug, beside, build_id))
            return true;
    }
    return false;
}

bool cw_elf_open_shared_debug(struct cw_elf_file *shared, Dwarf *dwarf)
{
    const char *path = NULL;
    const void *bytes = NULL;
    ssize_t count = dwelf_dwarf_gnu_debugaltlink(dwarf, &path, &bytes);
    if (count <= 0)
        return true;
    char build_id[BUILD_ID_TEXT];
    spell(build_id, bytes, count);
    if (!open_installed(shared, build_id) && !open_build(shared, path, build_id))
        return false;
    dwarf_setalt(dwarf, shared->dwarf);
    return true;
}

static int by_address(const void *left, const void *right)
{
    const struct cw_elf_function *a = left, *b = right;
    return a->first != b->first ? (a->first > b->first) - (a->first < b->first)
                                : strcmp(a->name, b->name);
}

static Elf_Scn *find_section(Elf *elf, GElf_Word type, GElf_Shdr *header)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, header) && header->sh_type == type)
            return section;
    return NULL;
}

struct cw_elf_function *cw_elf_functions(const struct cw_elf_file *file, size_t *count)
{
    *count = 0;
    GElf_Shdr header;
    Elf_Scn *section = find_section(file->elf, SHT_SYMTAB, &header);
    if (!section)
        section = find_section(file->elf, SHT_DYNSYM, &header);
    Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
    if (!data)
        return NULL;
    size_t total = data->d_size / gelf_fsize(file->elf, ELF_T_SYM, 1, EV_CURRENT);
    struct cw_elf_function *functions = calloc(total + 1, sizeof *functions);
    if (!functions)
        return NULL;
    GElf_Sym symbol;
    for (size_t i = 0; i < total && gelf_getsym(data, (int)i, &symbol); i++) {
        const char *name = elf_strptr(file->elf, header.sh_link, symbol.st_name);
        if (name && *name && symbol.st_size && symbol.st_shndx != SHN_UNDEF &&
            GELF_ST_TYPE(symbol.st_info) == STT_FUNC)
            functions[(*count)++] =
                (struct cw_elf_function){symbol.st_value, symbol.st_value + symbol.st_size, name};
    }
    qsort(functions, *count, sizeof *functions, by_address);
    return functions;
}
