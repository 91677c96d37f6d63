#include "cli/launch/executable.h"

#include <fcntl.h>
#include <gelf.h>
#include <glib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

static const char *find_obstacle(int file, Elf *elf)
{
    GElf_Ehdr header;
    if (!gelf_getehdr(elf, &header) || header.e_machine != EM_X86_64 ||
        gelf_getclass(elf) != ELFCLASS64)
        return "it is not an x86-64 program";
    struct stat about;
    if (fstat(file, &about) == 0 && (((about.st_mode & S_ISUID) && about.st_uid != getuid()) ||
                                     ((about.st_mode & S_ISGID) && about.st_gid != getgid())))
        return "it is set-user-id or set-group-id";
    if (getuid() != 0 && fgetxattr(file, "security.capability", NULL, 0) > 0)
        return "it has file capabilities";
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
        if (segment.p_type == PT_INTERP)
            return NULL;
    return "it is linked with -static";
}

static void read_needed(Elf *elf, Elf_Data *entries, size_t names, struct cw_executable *executable)
{
    GElf_Dyn entry;
    for (int i = 0; gelf_getdyn(entries, i, &entry); i++) {
        const char *name = entry.d_tag == DT_NEEDED ? elf_strptr(elf, names, entry.d_un.d_val) : "";
        if (name && g_str_has_prefix(name, "libcudart")) {
            executable->link = CW_LINKS_SHARED_RUNTIME;
            g_strlcpy(executable->runtime, name, sizeof executable->runtime);
        } else if (name && g_str_has_prefix(name, "libcuda.") && !executable->link) {
            executable->link = CW_LINKS_DRIVER;
        }
    }
}

/* Stripping leaves the runtime's own messages. */
static bool holds_runtime(const Elf_Data *constants)
{
    static const char message[] = "CUDA driver version is insufficient for CUDA runtime version";
    return constants && constants->d_buf &&
           memmem(constants->d_buf, constants->d_size, message, sizeof message - 1);
}

static void read_sections(Elf *elf, struct cw_executable *executable)
{
    size_t names = 0;
    elf_getshdrstrndx(elf, &names);
    bool has_runtime = false;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const char *name =
            gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
        if (!name)
            continue;
        if (header.sh_type == SHT_DYNAMIC)
            read_needed(elf, elf_getdata(section, NULL), header.sh_link, executable);
        else if (strcmp(name, ".rodata") == 0)
            has_runtime = holds_runtime(elf_getdata(section, NULL));
        else if (g_str_has_suffix(name, "debug_line") || strcmp(name, ".gnu_debuglink") == 0)
            executable->has_lines = true;
    }
    if (has_runtime && executable->link != CW_LINKS_SHARED_RUNTIME)
        executable->link = CW_LINKS_STATIC_RUNTIME;
}

bool cw_executable_read(const char *path, struct cw_executable *executable)
{
    *executable = (struct cw_executable){0};
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return false;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(file, ELF_C_READ_MMAP, NULL);
    executable->is_elf = elf_kind(elf) == ELF_K_ELF;
    if (executable->is_elf) {
        executable->obstacle = find_obstacle(file, elf);
        read_sections(elf, executable);
    }
    elf_end(elf);
    close(file);
    return true;
}
