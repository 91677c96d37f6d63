/* A cubin that was built with line information keeps its PTX, with a NUL for each newline. */
#include <gelf.h>

#include "module.h"

size_t cw_cubin_size(const void *bytes)
{
    /* libelf cannot open an image whose size is unknown. */
    Elf64_Ehdr header;
    memcpy(&header, bytes, sizeof header);
    size_t sections = header.e_shnum,
           size = header.e_phoff + (size_t)header.e_phnum * header.e_phentsize;
    for (size_t i = 0; header.e_shoff && (i == 0 || i < sections); i++) {
        Elf64_Shdr section;
        memcpy(&section, (const char *)bytes + header.e_shoff + i * header.e_shentsize,
               sizeof section);
        if (!sections)
            sections = section.sh_size;
        /* NVIDIA's own types include some that take no room, and all lie before the headers. */
        if (section.sh_type == SHT_PROGBITS && section.sh_offset + section.sh_size > size)
            size = section.sh_offset + section.sh_size;
    }
    size_t headers_end = header.e_shoff + sections * header.e_shentsize;
    return headers_end > size ? headers_end : size;
}

struct section {
    const char *name, *bytes;
    size_t size;
};

/* Lists the texts, and finds the assembler's options. It must not fail while libelf holds memory.
 */
static size_t list_texts(struct cw_ptx_image image, struct section *texts, size_t room,
                         bool *never_contracts)
{
    elf_version(EV_CURRENT);
    Elf *elf = elf_memory((char *)image.bytes, image.size);
    size_t names, count = 0;
    for (Elf_Scn *at = NULL; !elf_getshdrstrndx(elf, &names) && (at = elf_nextscn(elf, at));) {
        GElf_Shdr header;
        const char *name =
            gelf_getshdr(at, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
        const char *base = image.bytes;
        if (!name || name < base || name >= base + image.size || header.sh_offset > image.size ||
            header.sh_size > image.size - header.sh_offset)
            continue;
        struct section section = {name, base + header.sh_offset, header.sh_size};
        if (!strcmp(name, ".note.nv.tkinfo"))
            *never_contracts = cw_options_forbid_contraction(section.bytes, section.size);
        if (strstr(name, ".nv_debug_ptx_txt") != name)
            continue;
        if (count < room)
            texts[count] = section;
        count++;
    }
    elf_end(elf);
    return count;
}

bool cw_read_cubin(struct cw_ptx_module *module, struct cw_ptx_image image, unsigned target)
{
    struct cw_arena *arena = &module->arena;
    bool never_contracts = false, found = false;
    size_t count = list_texts(image, NULL, 0, &never_contracts);
    struct section *texts = cw_allocate(arena, count, sizeof *texts);
    list_texts(image, texts, count, &never_contracts);
    struct cw_cubin *cubin = CW_NEW(arena, struct cw_cubin);
    *cubin = (struct cw_cubin){.bytes = image.bytes, .size = image.size};
    for (size_t i = 0; i < count && texts[i].bytes; i++) {
        char *text = cw_copy_text(arena, texts[i].bytes, texts[i].size);
        for (char *at = text; (at += strlen(at)) < text + texts[i].size;)
            *at = '\n';
        if (target && cw_target_of(text) != target)
            continue;
        struct cw_unit *unit = cw_add_unit(module, text);
        unit->cubin = cubin;
        unit->section = texts[i].name;
        unit->never_contracts |= never_contracts;
        found = true;
    }
    return found;
}
