/* PTX text to tokens, and the declarations that modules and functions have in common. */
#pragma once

#include "arena.h"

enum cw_token_kind {
    CW_TOKEN_END,
    CW_TOKEN_WORD,
    CW_TOKEN_DOTTED, /* a directive or a modifier: `ld.global.f32` is a word and two of these */
    CW_TOKEN_NUMBER,
    CW_TOKEN_STRING,
    CW_TOKEN_MARK
};

struct cw_token {
    const char *text;
    struct cw_name *name; /* what a word in an instruction stands for, if it is declared */
    uint32_t length;
    int32_t writer; /* of a register: the statement before in its span that gave it, or -1 */
    uint8_t kind;
    bool spaced;
};

/* For printf's %.*s. */
#define CW_TEXT(token) (int)(token)->length, (token)->text

struct cw_lexer {
    struct cw_arena *arena;
    const char *rest; /* ends with a NUL */
    struct cw_token token;
    uint32_t line;
};

struct cw_lexer cw_lex(struct cw_arena *arena, const char *text, uint32_t line);
/* Returns the current token, and moves to the next. */
struct cw_token cw_take(struct cw_lexer *lexer);
bool cw_accept(struct cw_lexer *lexer, const char *text);
void cw_expect(struct cw_lexer *lexer, const char *text);
uint64_t cw_take_number(struct cw_lexer *lexer);
/* From an opening brace to just past its closing one, without making tokens. */
void cw_skip_braces(struct cw_lexer *lexer);
void cw_skip_line(struct cw_lexer *lexer);
_Noreturn void cw_unexpected(struct cw_lexer *lexer);

bool cw_is(const struct cw_token *token, const char *text);
/* `list` has single spaces between its words. */
bool cw_is_among(const struct cw_token *token, const char *list);
bool cw_starts_with(const struct cw_token *token, const char *prefix);
bool cw_integer(const struct cw_token *token, int64_t *value);
/* Of a type such as `.f16x2`; a predicate has 1, and what is no type has 0. */
unsigned cw_type_bits(const struct cw_token *token);

enum cw_space {
    CW_SPACE_GENERIC,
    CW_SPACE_REGISTER,
    CW_SPACE_PARAMETER,
    CW_SPACE_GLOBAL,
    CW_SPACE_CONSTANT,
    CW_SPACE_SHARED,
    CW_SPACE_CLUSTER,
    CW_SPACE_LOCAL
};

/* CW_SPACE_GENERIC if the token names no space. */
enum cw_space cw_space_of(const struct cw_token *token);

struct cw_declaration {
    enum cw_space space;
    struct cw_token type, name;
    uint32_t lanes, alignment;
    uint32_t registers; /* 8 for %r<8> */
    uint64_t bytes;
    bool is_pointer;               /* a parameter that is marked .ptr */
    const char *begin, *type_end;  /* the text from its space up to the first name */
    const char *initializer, *end; /* `end` is that of its dimensions and initializer */
};

/* From the space to the end of the first name's dimensions and initializer. */
struct cw_declaration cw_parse_declaration(struct cw_lexer *lexer);
/* The next name of the same type, after a comma. */
void cw_parse_declarator(struct cw_lexer *lexer, struct cw_declaration *declaration);
