/* The driver's tables hold every block, and a stream's handle or a static runtime leads from the
 * program's globals into them. So the driver's objects are marked first, and the search stops at
 * those. Its stale pointers reach some of the program's objects too, so an object counts as the
 * driver's only if it also is a handle, or points to a context or into the driver. */
#include "checks/leaks/reachable.h"

#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>

#include "checks/leaks/heap_objects.h"
#include "device/contexts.h"
#include "process/process.h"
#include "report/origins.h"
#include "shim/heap.h"

enum mark {
    FROM_DRIVER = 1,
    FROM_PROGRAM = 2
};

struct cw_root {
    uint64_t first, end;
    enum mark mark;
    bool writable;
};

struct pointer_search {
    const struct cw_roots *roots;
    size_t missing;           /* leaking blocks that nothing has led to yet */
    uint64_t lowest, highest; /* of their addresses and handles */
    struct cw_heap_objects objects;
    enum mark mark;
    uint32_t waiting; /* the first object that is marked and not yet read, counted from 1 */
};

static struct cw_model *const model = &cw_process.model;
static const struct cw_heap *followed_heap; /* holds freed objects back under --strict */

static void count_leaking(struct pointer_search *search)
{
    search->lowest = UINT64_MAX;
    for (int space = 0; space < CW_SPACE_COUNT; space++) {
        for (const struct cw_block *block = model->registry.by_key[space]; block;
             block = block->hh.next) {
            if (!cw_block_is_leaking(block))
                continue;
            search->missing++;
            if (block->address < search->lowest)
                search->lowest = block->address;
            if (cw_block_end(block) > search->highest)
                search->highest = cw_block_end(block);
        }
    }
}

static int add_roots(struct dl_phdr_info *module, size_t size, void *data)
{
    (void)size;
    struct cw_roots *roots = data;
    bool is_driver = cw_module_is_driver(module->dlpi_name);
    struct cw_root *list =
        is_driver || cw_module_is_programs(module->dlpi_name)
            ? reallocarray(roots->list, roots->count + module->dlpi_phnum, sizeof *list)
            : NULL;
    if (!list)
        return 0;
    roots->list = list;
    for (const ElfW(Phdr) *part = module->dlpi_phdr; part < module->dlpi_phdr + module->dlpi_phnum;
         part++) {
        bool is_local = part->p_type == PT_TLS && module->dlpi_tls_data;
        uint64_t first =
            is_local ? (uint64_t)module->dlpi_tls_data : module->dlpi_addr + part->p_vaddr;
        if (is_local || part->p_type == PT_LOAD)
            list[roots->count++] = (struct cw_root){first, first + part->p_memsz,
                                                    is_driver ? FROM_DRIVER : FROM_PROGRAM,
                                                    is_local || part->p_flags & PF_W};
    }
    return 0;
}

struct cw_roots cw_roots_if_leaking(void)
{
    struct cw_roots roots = {0};
    bool leaking = false;
    cw_lock();
    for (const struct cw_site *site = model->sites; site && !leaking; site = site->hh.next)
        leaking = !site->in_cache && cw_memory_can_leak(site->holding.kind) &&
                  site->holding.live.count + site->lost.count > site->excused.count;
    cw_unlock();
    if (!leaking)
        return roots;
    __typeof__(cuwarden_heap) *open_heap = cw_process.shim->lookup(RTLD_DEFAULT, "cuwarden_heap");
    followed_heap = open_heap ? open_heap() : NULL;
    dlerror();
    dl_iterate_phdr(add_roots, &roots);
    return roots;
}

/* Returns true as soon as `visit` does. */
static bool any_word(struct pointer_search *search, uint64_t first, uint64_t end,
                     bool (*visit)(struct pointer_search *, uint64_t))
{
    static uint64_t words[4096];
    const size_t most = sizeof words / sizeof *words;
    first = (first + sizeof *words - 1) / sizeof *words * sizeof *words;
    for (size_t count = 1; count && first + sizeof *words <= end; first += count * sizeof *words) {
        size_t left = (end - first) / sizeof *words;
        count = cw_read_words(first, words, left < most ? left : most);
        for (size_t i = 0; i < count; i++) {
            if (words[i] && visit(search, words[i]))
                return true;
        }
    }
    return false;
}

static void reach(struct pointer_search *search, struct cw_block *block)
{
    if (block && cw_block_is_leaking(block)) {
        cw_block_reached(block);
        search->missing--;
    }
}

static void reach_blocks_at(struct pointer_search *search, uint64_t address)
{
    const struct cw_registry *registry = &model->registry;
    reach(search, cw_registry_at(registry, CW_SPACE_HANDLE, address));
    for (enum cw_space space = 0; space < CW_SPACE_HANDLE; space++) {
        struct cw_block *block = cw_registry_holding(registry, space, address);
        reach(search, block);
        if (block && block->kind == CW_MEMORY_MAPPING)
            reach(search, cw_registry_at(registry, CW_SPACE_HANDLE, block->parent));
    }
}

/* Returns true when nothing is left to find. */
static bool follow(struct pointer_search *search, uint64_t word)
{
    if (search->mark == FROM_PROGRAM && word >= search->lowest && word <= search->highest)
        reach_blocks_at(search, word);
    struct cw_heap_object *object = cw_heap_object_at(&search->objects, word);
    if (object && !(object->marks & search->mark)) {
        object->marks |= search->mark;
        object->next = search->waiting;
        search->waiting = (uint32_t)(object - search->objects.list) + 1;
    }
    return !search->missing;
}

static bool points_to_driver(struct pointer_search *search, uint64_t word)
{
    const struct cw_roots *roots = search->roots;
    for (const struct cw_root *root = roots->list; root < roots->list + roots->count; root++) {
        if (root->mark == FROM_DRIVER && word >= root->first && word < root->end)
            return true;
    }
    return cw_context_of(word);
}

/* A dangling global can lead to memory that cuwarden has been given since. */
static bool is_a_blocks_record(uint64_t address)
{
    uint64_t key = 0;
    cw_read_words(address + offsetof(struct cw_block, address), &key, 1);
    for (enum cw_space space = 0; space < CW_SPACE_COUNT; space++) {
        if ((uint64_t)cw_registry_at(&model->registry, space, key) == address)
            return true;
    }
    return false;
}

static bool is_programs(struct pointer_search *search, const struct cw_heap_object *object)
{
    uint64_t first = object->address;
    struct cw_heap_block held;
    if (is_a_blocks_record(first) ||
        (followed_heap && followed_heap->find_misuse(first, first + 1, &held) &&
         held.state == CW_HEAP_FREED))
        return false;
    return !(object->marks & FROM_DRIVER) ||
           !(cw_context_of(first) || cw_registry_at(&model->registry, CW_SPACE_HANDLE, first) ||
             any_word(search, first, first + object->bytes, points_to_driver));
}

static void search_from(struct pointer_search *search, enum mark mark)
{
    const struct cw_roots *roots = search->roots;
    search->mark = mark;
    for (const struct cw_root *root = roots->list; root < roots->list + roots->count; root++) {
        if (root->mark == mark && root->writable && search->missing)
            any_word(search, root->first, root->end, follow);
    }
    while (search->waiting && search->missing) {
        struct cw_heap_object object = search->objects.list[search->waiting - 1];
        search->waiting = object.next;
        if (mark == FROM_DRIVER || is_programs(search, &object))
            any_word(search, object.address, object.address + object.bytes, follow);
    }
}

/* A handle from dlopen leads to all of the loader's records, whose unused bytes still hold what
 * others have freed. They count as read already. */
static void pass_over_loader(struct pointer_search *search)
{
    for (uint64_t map = (uint64_t)_r_debug.r_map; map;) {
        struct cw_heap_object *object = cw_heap_object_at(&search->objects, map);
        if (object)
            object->marks = FROM_DRIVER | FROM_PROGRAM;
        if (!cw_read_words(map + offsetof(struct link_map, l_next), &map, 1))
            break;
    }
}

void cw_find_reachable(struct cw_roots *roots)
{
    struct pointer_search search = {.roots = roots};
    if (roots->count)
        count_leaking(&search);
    /* The globals alone often settle it, and then the heap is not read. */
    search_from(&search, FROM_PROGRAM);
    if (search.missing) {
        cw_heap_objects_list(&search.objects);
        pass_over_loader(&search);
        search_from(&search, FROM_DRIVER);
        search_from(&search, FROM_PROGRAM);
        cw_heap_objects_clear(&search.objects);
    }
    free(roots->list);
}
