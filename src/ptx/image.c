/* Finds the PTX in what a program hands to CUDA. NVIDIA does not document a fatbin's layout; the
 * tests hold this one to what nvcc writes. */
#include <elf.h>
#include <lz4.h>
#include <zstd.h>

#include "module.h"

#define WRAPPER_MAGIC UINT32_C(0x466243b1)
#define FATBIN_MAGIC UINT32_C(0xba55ed50)

struct wrapper {
    uint32_t magic, version;
    const void *fatbin;
    const void *const *parts; /* in version 2: the fatbins that were linked, up to a NULL */
};

struct fatbin {
    uint32_t magic;
    uint16_t version, header_bytes;
    uint64_t bytes;
};

struct entry {
    uint16_t kind, version;
    uint32_t header_bytes;
    uint64_t bytes;
    uint32_t compressed_bytes, options_offset, code_version, target, name_offset, name_bytes;
    uint64_t flags, unused, plain_bytes;
};

enum {
    KIND_PTX = 1,
    KIND_CUBIN = 2,
    FLAG_LZ4 = 0x2000,
    FLAG_ZSTD = 0x8000,
    FLAGS_SPECIFIC = 0x300000 /* as sm_90a or sm_100f */
};

static bool has_magic(struct cw_ptx_image image, uint32_t magic)
{
    /* The image may be a text that ends sooner. */
    return image.size >= sizeof magic && !strncmp(image.bytes, (char *)&magic, sizeof magic);
}

static bool is_elf(struct cw_ptx_image image)
{
    return image.size >= SELFMAG && !strncmp(image.bytes, ELFMAG, SELFMAG);
}

size_t cw_image_size(const void *bytes)
{
    struct cw_ptx_image image = {bytes, SIZE_MAX};
    if (has_magic(image, WRAPPER_MAGIC))
        return sizeof(struct wrapper);
    if (is_elf(image))
        return cw_cubin_size(bytes);
    if (!has_magic(image, FATBIN_MAGIC))
        return strlen(bytes) + 1;
    struct fatbin fatbin;
    memcpy(&fatbin, bytes, sizeof fatbin);
    return fatbin.header_bytes + fatbin.bytes;
}

bool cw_options_forbid_contraction(const char *options, size_t length)
{
    static const char *const spellings[] = {"fmad false",  "fmad=false",  "-O0", "-O 0",
                                            "opt-level 0", "opt-level=0", " -g "};
    for (size_t i = 0; i < CW_COUNT(spellings); i++)
        if (memmem(options, length, spellings[i], strlen(spellings[i])))
            return true;
    return false;
}

/* Takes the first entry off `rest`, and returns where it was; NULL at the end. */
static const char *next_entry(struct cw_arena *arena, struct cw_ptx_image *rest,
                              struct entry *entry)
{
    const char *at = rest->bytes;
    if (rest->size < sizeof *entry)
        return NULL;
    memcpy(entry, at, sizeof *entry);
    if (entry->header_bytes < sizeof *entry || entry->header_bytes > rest->size ||
        entry->bytes > rest->size - entry->header_bytes || entry->compressed_bytes > entry->bytes)
        cw_fail(arena, CW_PTX_DAMAGED, "an entry does not fit its fatbin");
    size_t size = entry->header_bytes + entry->bytes;
    *rest = (struct cw_ptx_image){at + size, rest->size - size};
    return at;
}

/* The result is followed by a NUL. */
static struct cw_ptx_image unpack(struct cw_arena *arena, const struct entry *entry, const char *at)
{
    const char *payload = at + entry->header_bytes;
    size_t size = entry->flags & (FLAG_LZ4 | FLAG_ZSTD) ? entry->plain_bytes : entry->bytes;
    if (size >= CW_PTX_MAX_BYTES || entry->bytes >= CW_PTX_MAX_BYTES)
        cw_fail(arena, CW_PTX_TOO_LARGE, "more than %d MiB of code", CW_PTX_MAX_BYTES >> 20);
    char *plain = cw_allocate(arena, size + 1, 1);
    size_t made = size;
    if (entry->flags & FLAG_ZSTD)
        made = ZSTD_decompress(plain, size, payload, entry->compressed_bytes);
    else if (entry->flags & FLAG_LZ4)
        made = (size_t)LZ4_decompress_safe(payload, plain, (int)entry->compressed_bytes, (int)size);
    else
        memcpy(plain, payload, size);
    if (made != size)
        cw_fail(arena, CW_PTX_DAMAGED, "an entry of its fatbin cannot be decompressed");
    return (struct cw_ptx_image){plain, size};
}

static bool entry_forbids_contraction(const struct entry *entry, const char *at)
{
    struct {
        uint32_t offset, bytes;
    } options;
    if (!entry->options_offset || entry->options_offset > entry->header_bytes - sizeof options)
        return false;
    memcpy(&options, at + entry->options_offset, sizeof options);
    return options.offset <= entry->header_bytes &&
           options.bytes <= entry->header_bytes - options.offset &&
           cw_options_forbid_contraction(at + options.offset, options.bytes);
}

/* Of the entries for one architecture, the driver prefers one that is specific to it. */
static uint64_t best_flavour(struct cw_arena *arena, struct cw_ptx_image rest, unsigned target)
{
    uint64_t flavour = 0;
    for (struct entry entry; next_entry(arena, &rest, &entry);) {
        uint64_t own = entry.flags & FLAGS_SPECIFIC;
        if (entry.target == target && own && (!flavour || own < flavour))
            flavour = own;
    }
    return flavour;
}

static void read_fatbin(struct cw_ptx_module *module, struct cw_ptx_image image, unsigned target)
{
    struct cw_arena *arena = &module->arena;
    struct fatbin fatbin = {0};
    if (image.size >= sizeof fatbin)
        memcpy(&fatbin, image.bytes, sizeof fatbin);
    if (fatbin.header_bytes < sizeof fatbin || fatbin.header_bytes > image.size ||
        fatbin.bytes > image.size - fatbin.header_bytes)
        cw_fail(arena, CW_PTX_DAMAGED, "its fatbin is cut short");
    struct cw_ptx_image entries = {(const char *)image.bytes + fatbin.header_bytes, fatbin.bytes};
    uint64_t flavour = best_flavour(arena, entries, target);
    uint32_t units_before = module->unit_count;
    struct entry entry;
    const char *at;
    for (struct cw_ptx_image rest = entries; (at = next_entry(arena, &rest, &entry));)
        if (entry.kind == KIND_PTX && entry.target == target &&
            (entry.flags & FLAGS_SPECIFIC) == flavour)
            cw_add_unit(module, unpack(arena, &entry, at).bytes)->never_contracts |=
                entry_forbids_contraction(&entry, at);
    if (module->unit_count > units_before)
        return;
    for (struct cw_ptx_image rest = entries; (at = next_entry(arena, &rest, &entry));) {
        if (entry.kind != KIND_CUBIN || entry.target / 10 != target / 10 || entry.target < target ||
            (entry.flags & FLAGS_SPECIFIC) != flavour)
            continue;
        if (cw_read_cubin(module, unpack(arena, &entry, at), target))
            return;
    }
}

static void read_unwrapped(struct cw_ptx_module *module, struct cw_ptx_image image, unsigned target)
{
    if (has_magic(image, FATBIN_MAGIC)) {
        read_fatbin(module, image, target);
        return;
    }
    image.bytes = cw_copy_text(&module->arena, image.bytes, image.size);
    if (is_elf(image))
        cw_read_cubin(module, image, 0);
    else
        cw_add_unit(module, image.bytes);
}

void cw_read_image(struct cw_ptx_module *module, struct cw_ptx_image image, unsigned target)
{
    struct wrapper wrapper;
    if (!has_magic(image, WRAPPER_MAGIC) || image.size < sizeof wrapper) {
        read_unwrapped(module, image, target);
        return;
    }
    memcpy(&wrapper, image.bytes, sizeof wrapper);
    uint32_t units_before = module->unit_count;
    for (const void *const *part = wrapper.parts; wrapper.version == 2 && part && *part; part++)
        read_unwrapped(module, (struct cw_ptx_image){*part, cw_image_size(*part)}, target);
    if (module->unit_count == units_before && wrapper.fatbin)
        read_unwrapped(module, (struct cw_ptx_image){wrapper.fatbin, cw_image_size(wrapper.fatbin)},
                       target);
}
