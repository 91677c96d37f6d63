#include "module.h"

#include <stdlib.h>

struct cw_debug_label {
    const char *bytes;
    UT_hash_handle hh;
};

static struct cw_symbol *find_in_unit(struct cw_unit *unit, const struct cw_token *name)
{
    struct cw_symbol *found;
    HASH_FIND(hh, unit->symbols, name->text, name->length, found);
    return found;
}

static struct cw_symbol *find_linked(struct cw_ptx_module *module, const struct cw_token *name)
{
    struct cw_symbol *found;
    HASH_FIND(linked, module->linked, name->text, name->length, found);
    return found;
}

static void add_symbol(struct cw_ptx_module *module, struct cw_symbol model)
{
    struct cw_arena *arena = &module->arena;
    struct cw_unit *unit = model.unit;
    struct cw_symbol *old = find_in_unit(unit, &model.name);
    if (old && (old->is_defined || !model.is_defined))
        return;
    if (old)
        HASH_DELETE(hh, unit->symbols, old);
    struct cw_symbol *symbol = CW_NEW(arena, struct cw_symbol);
    *symbol = model;
    HASH_ADD_KEYPTR(hh, unit->symbols, symbol->name.text, symbol->name.length, symbol);
    module->uses_heap |=
        !symbol->is_defined && cw_is_among(&symbol->name, "malloc __nv_aligned_device_malloc_impl");
    if (!symbol->is_defined || !symbol->is_linked)
        return;
    if ((old = find_linked(module, &symbol->name))) {
        if (!old->is_weak || symbol->is_weak)
            return;
        HASH_DELETE(linked, module->linked, old);
    }
    HASH_ADD_KEYPTR(linked, module->linked, symbol->name.text, symbol->name.length, symbol);
}

static void skip_parentheses(struct cw_lexer *lexer)
{
    for (size_t depth = cw_accept(lexer, "("); depth;) {
        struct cw_token token = cw_take(lexer);
        depth += cw_is(&token, "(") - cw_is(&token, ")");
    }
}

static void index_function(struct cw_ptx_module *module, struct cw_lexer *lexer,
                           struct cw_symbol symbol)
{
    symbol.kind = cw_is(&lexer->token, ".entry") ? CW_SYMBOL_KERNEL : CW_SYMBOL_FUNCTION;
    cw_take(lexer);
    if (cw_accept(lexer, ".attribute"))
        skip_parentheses(lexer);
    symbol.header = lexer->token.text;
    symbol.line = lexer->line;
    skip_parentheses(lexer);
    if (lexer->token.kind != CW_TOKEN_WORD)
        cw_unexpected(lexer);
    symbol.name = cw_take(lexer);
    while (!cw_is_among(&lexer->token, "{ ;")) {
        if (!cw_accept(lexer, ".pragma"))
            cw_take(lexer);
        else
            while (!cw_accept(lexer, ";"))
                cw_take(lexer);
    }
    symbol.is_defined = !cw_accept(lexer, ";");
    if (symbol.is_defined)
        cw_skip_braces(lexer);
    add_symbol(module, symbol);
}

static void index_variables(struct cw_ptx_module *module, struct cw_lexer *lexer,
                            struct cw_symbol symbol)
{
    symbol.variable = cw_parse_declaration(lexer);
    for (;;) {
        symbol.name = symbol.variable.name;
        add_symbol(module, symbol);
        if (!cw_accept(lexer, ","))
            break;
        cw_parse_declarator(lexer, &symbol.variable);
    }
    cw_expect(lexer, ";");
}

void cw_unescape(char *text)
{
    for (const char *at = text; *at; at++) {
        if (*at == '\\' && strspn(at + 1, "01234567") >= 3) {
            *text++ = (char)((at[1] - '0') << 6 | (at[2] - '0') << 3 | (at[3] - '0'));
            at += 3;
        } else {
            at += *at == '\\' && at[1];
            *text++ = *at;
        }
    }
    *text = '\0';
}

static void index_file(struct cw_arena *arena, struct cw_unit *unit, struct cw_lexer *lexer)
{
    struct cw_source_file *file = CW_NEW(arena, struct cw_source_file);
    file->number = cw_take_number(lexer);
    if (lexer->token.kind != CW_TOKEN_STRING || lexer->token.length < 2)
        cw_unexpected(lexer);
    char *path = cw_copy_text(arena, lexer->token.text + 1, lexer->token.length - 2);
    cw_unescape(path);
    file->path = path;
    HASH_ADD(hh, unit->files, number, sizeof file->number, file);
    cw_skip_line(lexer);
}

static void index_section(struct cw_unit *unit, struct cw_lexer *lexer)
{
    bool has_strings = cw_is(&lexer->token, ".debug_str");
    while (!cw_is(&lexer->token, "{"))
        cw_take(lexer);
    if (has_strings)
        unit->debug_strings = lexer->rest;
    cw_skip_braces(lexer);
}

static unsigned target_number(const struct cw_token *name)
{
    const char *separator = memchr(name->text, '_', name->length);
    return separator ? (unsigned)strtoul(separator + 1, NULL, 10) : 0;
}

unsigned cw_target_of(const char *text)
{
    const char *directive = strstr(text, ".target");
    struct cw_lexer lexer = cw_lex(NULL, directive ? directive + strlen(".target") : "", 0);
    return target_number(&lexer.token);
}

static void read_preamble(struct cw_unit *unit, struct cw_lexer *lexer)
{
    cw_expect(lexer, ".version");
    char *dot;
    unit->version = (unsigned)strtoul(cw_take(lexer).text, &dot, 10) * 10;
    unit->version += *dot == '.' ? (unsigned)strtoul(dot + 1, NULL, 10) : 0;
    cw_expect(lexer, ".target");
    unit->target_name = cw_take(lexer);
    unit->target = target_number(&unit->target_name);
    while (cw_accept(lexer, ",")) {
        struct cw_token option = cw_take(lexer);
        unit->never_contracts |= cw_is(&option, "debug");
    }
    if (!cw_accept(lexer, ".address_size") || cw_take_number(lexer) != 64)
        cw_fail(lexer->arena, CW_PTX_UNSUPPORTED, "32-bit addresses");
}

struct cw_unit *cw_add_unit(struct cw_ptx_module *module, const char *text)
{
    struct cw_arena *arena = &module->arena;
    if (module->unit_count == CW_PTX_MAX_UNITS)
        cw_fail(arena, CW_PTX_TOO_LARGE, "more than %d units of PTX", CW_PTX_MAX_UNITS);
    struct cw_unit *unit = CW_NEW(arena, struct cw_unit);
    *unit = (struct cw_unit){.text = text, .number = module->unit_count++, .next = module->units};
    module->units = unit;
    struct cw_lexer lexer = cw_lex(arena, text, 1);
    read_preamble(unit, &lexer);
    while (lexer.token.kind != CW_TOKEN_END) {
        struct cw_symbol symbol = {.unit = unit, .is_defined = true};
        while (cw_is_among(&lexer.token, ".visible .extern .weak .common")) {
            symbol.is_linked = true;
            symbol.is_weak |= cw_is_among(&lexer.token, ".weak .common");
            symbol.is_defined &= !cw_is(&lexer.token, ".extern");
            cw_take(&lexer);
        }
        if (cw_is_among(&lexer.token, ".entry .func"))
            index_function(module, &lexer, symbol);
        else if (cw_accept(&lexer, ".file"))
            index_file(arena, unit, &lexer);
        else if (cw_accept(&lexer, ".section"))
            index_section(unit, &lexer);
        else if (cw_is_among(&lexer.token, ".pragma .alias .loc ;"))
            cw_skip_line(&lexer);
        else
            index_variables(module, &lexer, symbol);
    }
    return unit;
}

struct cw_symbol *cw_find_symbol(struct cw_ptx_module *module, struct cw_unit *unit,
                                 const struct cw_token *name)
{
    struct cw_symbol *own = find_in_unit(unit, name);
    struct cw_symbol *linked = own && own->is_linked ? find_linked(module, name) : NULL;
    return linked ? linked : own;
}

bool cw_has_namesake(const struct cw_ptx_module *module, const struct cw_symbol *symbol)
{
    for (struct cw_unit *unit = module->units; unit; unit = unit->next) {
        const struct cw_symbol *other = find_in_unit(unit, &symbol->name);
        if (other && other != symbol && other->is_defined &&
            !(other->is_linked && symbol->is_linked))
            return true;
    }
    return false;
}

struct cw_symbol *cw_find_kernel(struct cw_ptx_module *module, const char *name)
{
    struct cw_token token = {.text = name, .length = (uint32_t)strlen(name)};
    for (struct cw_unit *unit = module->units; unit; unit = unit->next) {
        struct cw_symbol *symbol = cw_find_symbol(module, unit, &token);
        if (symbol && symbol->kind == CW_SYMBOL_KERNEL && symbol->is_defined)
            return symbol;
    }
    return NULL;
}

const char *cw_spell(struct cw_arena *arena, const char *bytes, uint64_t skipped)
{
    enum {
        LONGEST = 8192
    };
    char *text = NULL;
    size_t length = 0;
    struct cw_lexer lexer = cw_lex(arena, bytes, 0);
    for (int64_t byte; length < LONGEST; cw_take(&lexer)) {
        if (cw_is_among(&lexer.token, ", .b8 {"))
            continue;
        if (!cw_integer(&lexer.token, &byte) || !byte)
            break;
        if (skipped)
            skipped--;
        else
            *CW_APPEND(arena, text, length) = (char)byte;
    }
    CW_APPEND(arena, text, length);
    return text;
}

const char *cw_debug_string(struct cw_ptx_module *module, struct cw_unit *unit,
                            const struct cw_token *name)
{
    struct cw_arena *arena = &module->arena;
    struct cw_debug_label *label;
    struct cw_lexer lexer = cw_lex(arena, unit->debug_strings ? unit->debug_strings : "}", 0);
    unit->debug_strings = NULL;
    while (!cw_is(&lexer.token, "}")) {
        if (lexer.token.kind == CW_TOKEN_DOTTED && !cw_is(&lexer.token, ".b8"))
            break;
        struct cw_token token = cw_take(&lexer);
        if (token.kind == CW_TOKEN_WORD && cw_is(&lexer.token, ":")) {
            label = CW_NEW(arena, struct cw_debug_label);
            label->bytes = lexer.rest;
            HASH_ADD_KEYPTR(hh, unit->labels, token.text, token.length, label);
        }
    }
    HASH_FIND(hh, unit->labels, name->text, name->length, label);
    return label ? label->bytes : NULL;
}

const char *cw_file_path(const struct cw_unit *unit, uint64_t number)
{
    struct cw_source_file *file;
    HASH_FIND(hh, unit->files, &number, sizeof number, file);
    return file ? file->path : NULL;
}
