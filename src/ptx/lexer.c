#include "lexer.h"

#include <stdlib.h>

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool in_word(char c)
{
    return is_digit(c) || ((c | 32) >= 'a' && (c | 32) <= 'z') || c == '_' || c == '$';
}

static const char *past_comment(const char *at, uint32_t *line)
{
    if (at[1] == '/')
        return strchrnul(at, '\n');
    for (at += 2; *at && !(at[0] == '*' && at[1] == '/'); at++)
        *line += *at == '\n';
    return *at ? at + 2 : at;
}

static bool starts_comment(const char *at)
{
    return at[0] == '/' && (at[1] == '/' || at[1] == '*');
}

static const char *past_string(const char *at)
{
    for (at++; *at && *at != '"' && *at != '\n'; at++)
        at += at[0] == '\\' && at[1] && at[1] != '\n';
    return at + (*at == '"');
}

static void advance(struct cw_lexer *lexer)
{
    const char *at = lexer->rest;
    while (*at && ((unsigned char)*at <= ' ' || starts_comment(at))) {
        lexer->line += *at == '\n';
        at = *at == '/' ? past_comment(at, &lexer->line) : at + 1;
    }
    struct cw_token token = {.text = at, .writer = -1, .spaced = at != lexer->rest};
    if (!*at) {
        token.kind = CW_TOKEN_END;
    } else if (*at == '"') {
        token.kind = CW_TOKEN_STRING;
        at = past_string(at);
    } else if (is_digit(*at)) {
        token.kind = CW_TOKEN_NUMBER;
        while (in_word(*at) || *at == '.')
            at++;
    } else if (in_word(*at) || ((*at == '%' || *at == '.') && in_word(at[1]))) {
        token.kind = *at == '.' ? CW_TOKEN_DOTTED : CW_TOKEN_WORD;
        for (at++; in_word(*at) || (at[0] == ':' && at[1] == ':');)
            at += *at == ':' ? 2 : 1;
    } else {
        token.kind = CW_TOKEN_MARK;
        at++;
    }
    token.length = (uint32_t)(at - token.text);
    lexer->token = token;
    lexer->rest = at;
}

struct cw_lexer cw_lex(struct cw_arena *arena, const char *text, uint32_t line)
{
    struct cw_lexer lexer = {.arena = arena, .rest = text, .line = line};
    advance(&lexer);
    return lexer;
}

void cw_unexpected(struct cw_lexer *lexer)
{
    if (lexer->token.kind == CW_TOKEN_END)
        cw_fail(lexer->arena, CW_PTX_DAMAGED, "its PTX is cut short");
    cw_fail(lexer->arena, CW_PTX_DAMAGED, "line %u of its PTX has an unexpected %.*s", lexer->line,
            CW_TEXT(&lexer->token));
}

struct cw_token cw_take(struct cw_lexer *lexer)
{
    struct cw_token token = lexer->token;
    if (token.kind == CW_TOKEN_END)
        cw_unexpected(lexer);
    advance(lexer);
    return token;
}

bool cw_accept(struct cw_lexer *lexer, const char *text)
{
    if (!cw_is(&lexer->token, text))
        return false;
    advance(lexer);
    return true;
}

void cw_expect(struct cw_lexer *lexer, const char *text)
{
    if (!cw_accept(lexer, text))
        cw_unexpected(lexer);
}

uint64_t cw_take_number(struct cw_lexer *lexer)
{
    int64_t value;
    if (!cw_integer(&lexer->token, &value))
        cw_unexpected(lexer);
    advance(lexer);
    return (uint64_t)value;
}

void cw_skip_braces(struct cw_lexer *lexer)
{
    const char *at = lexer->rest;
    for (size_t depth = 1; depth;) {
        at += strcspn(at, "{}\"/\n");
        if (!*at)
            cw_fail(lexer->arena, CW_PTX_DAMAGED, "its PTX is cut short");
        lexer->line += *at == '\n';
        depth += (*at == '{') - (*at == '}');
        at = *at == '"'           ? past_string(at)
             : starts_comment(at) ? past_comment(at, &lexer->line)
                                  : at + 1;
    }
    lexer->rest = at;
    advance(lexer);
}

void cw_skip_line(struct cw_lexer *lexer)
{
    lexer->rest = strchrnul(lexer->rest, '\n');
    advance(lexer);
}

bool cw_starts_with(const struct cw_token *token, const char *prefix)
{
    size_t length = strlen(prefix);
    return token->length >= length && !memcmp(token->text, prefix, length);
}

bool cw_is(const struct cw_token *token, const char *text)
{
    return token->length && token->text[0] == text[0] &&
           !strncmp(token->text, text, token->length) && !text[token->length];
}

bool cw_is_among(const struct cw_token *token, const char *list)
{
    for (const char *end;; list = end + 1) {
        end = strchrnul(list, ' ');
        if (token->length && end - list == token->length &&
            !memcmp(list, token->text, token->length))
            return true;
        if (!*end)
            return false;
    }
}

bool cw_integer(const struct cw_token *token, int64_t *value)
{
    if (token->kind != CW_TOKEN_NUMBER)
        return false;
    char *end;
    *value = (int64_t)strtoull(token->text, &end, 0);
    return end + (*end == 'U') == token->text + token->length;
}

unsigned cw_type_bits(const struct cw_token *token)
{
    static const struct {
        unsigned bits;
        const char *types;
    } sizes[] = {{32, ".b32 .u32 .s32 .f32 .f16x2 .bf16x2 .tf32"},
                 {64, ".b64 .u64 .s64 .f64 .f32x2"},
                 {16, ".b16 .u16 .s16 .f16 .bf16"},
                 {8, ".b8 .u8 .s8"},
                 {128, ".b128"},
                 {1, ".pred"}};
    for (size_t i = 0; i < CW_COUNT(sizes); i++)
        if (cw_is_among(token, sizes[i].types))
            return sizes[i].bits;
    return 0;
}

enum cw_space cw_space_of(const struct cw_token *token)
{
    static const char *const names[] = {[CW_SPACE_REGISTER] = ".reg",
                                        [CW_SPACE_PARAMETER] = ".param .param::entry .param::func",
                                        [CW_SPACE_GLOBAL] = ".global",
                                        [CW_SPACE_CONSTANT] = ".const",
                                        [CW_SPACE_SHARED] = ".shared .shared::cta",
                                        [CW_SPACE_CLUSTER] = ".shared::cluster",
                                        [CW_SPACE_LOCAL] = ".local"};
    for (size_t space = CW_SPACE_REGISTER; space < CW_COUNT(names); space++)
        if (cw_is_among(token, names[space]))
            return (enum cw_space)space;
    return CW_SPACE_GENERIC;
}

/* Returns the number of values. */
static uint64_t skip_initializer(struct cw_lexer *lexer)
{
    uint64_t values = 1;
    const char *begin = lexer->token.text;
    if (cw_is(&lexer->token, "{")) {
        cw_skip_braces(lexer);
        for (const char *at = begin; at < lexer->token.text; at++)
            values += *at == ',';
    }
    while (!cw_is_among(&lexer->token, ", ;"))
        cw_take(lexer);
    return values;
}

void cw_parse_declarator(struct cw_lexer *lexer, struct cw_declaration *declaration)
{
    if (lexer->token.kind != CW_TOKEN_WORD)
        cw_unexpected(lexer);
    declaration->name = cw_take(lexer);
    declaration->registers = 0;
    if (cw_accept(lexer, "<")) {
        declaration->registers = (uint32_t)cw_take_number(lexer);
        cw_expect(lexer, ">");
    }
    uint64_t element = (uint64_t)cw_type_bits(&declaration->type) / 8 * declaration->lanes;
    declaration->bytes = element;
    while (cw_accept(lexer, "[")) {
        uint64_t count = cw_is(&lexer->token, "]") ? 0 : cw_take_number(lexer);
        if (__builtin_mul_overflow(declaration->bytes, count, &declaration->bytes) ||
            declaration->bytes >> 48)
            cw_unexpected(lexer);
        cw_expect(lexer, "]");
    }
    declaration->initializer = NULL;
    if (cw_accept(lexer, "=")) {
        declaration->initializer = lexer->token.text;
        uint64_t values = skip_initializer(lexer);
        if (!declaration->bytes)
            declaration->bytes = values * element;
    }
    declaration->end = lexer->token.text;
}

struct cw_declaration cw_parse_declaration(struct cw_lexer *lexer)
{
    struct cw_declaration declaration = {
        .begin = lexer->token.text, .space = cw_space_of(&lexer->token), .lanes = 1};
    if (!declaration.space)
        cw_unexpected(lexer);
    cw_take(lexer);
    while (lexer->token.kind == CW_TOKEN_DOTTED) {
        struct cw_token token = cw_take(lexer);
        if (cw_is(&token, ".align")) {
            /* After .ptr it is that of what is pointed to. */
            uint64_t alignment = cw_take_number(lexer);
            if (!declaration.is_pointer)
                declaration.alignment = (uint32_t)alignment;
        } else if (cw_is(&token, ".attribute")) {
            while (!cw_accept(lexer, ")"))
                cw_take(lexer);
            cw_accept(lexer, ")");
        } else if (cw_is_among(&token, ".v2 .v4 .v8")) {
            declaration.lanes = (uint32_t)(token.text[2] - '0');
        } else if (cw_is(&token, ".ptr")) {
            declaration.is_pointer = true;
        } else if (!declaration.type.length) {
            declaration.type = token;
        }
    }
    if (!declaration.type.length)
        cw_unexpected(lexer);
    if (!declaration.alignment)
        declaration.alignment = (cw_type_bits(&declaration.type) + 7) / 8 * declaration.lanes;
    declaration.type_end = lexer->token.text;
    cw_parse_declarator(lexer, &declaration);
    return declaration;
}
