#include "analyzers/render/csv.h"

#include <string.h>

#include "report/text.h"

/* A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first. Where the
 * list separator is a semicolon, a cell can also start after one of those. */
static void write_text(FILE *out, const char *text)
{
    bool at_start = true;
    fputc('"', out);
    for (; *text; text++) {
        if (at_start && strchr("=+-@", *text))
            fputc('\'', out);
        bool is_control = (unsigned char)*text < ' ' || *text == 0x7f;
        if (is_control)
            cw_print_plain(out, (char[]){*text, '\0'});
        else
            fputs(*text == '"' ? "\"\"" : (char[]){*text, '\0'}, out);
        at_start = *text == ';' || (at_start && (*text == ' ' || *text == '"'));
    }
    fputc('"', out);
}

static void write_cell(FILE *out, const json_t *value)
{
    if (json_is_string(value))
        write_text(out, json_string_value(value));
    else if (json_is_integer(value))
        fprintf(out, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    else if (json_is_real(value))
        fprintf(out, "%.12g", json_real_value(value));
}

void cw_csv_write(FILE *out, const json_t *rows, const char *const *columns)
{
    for (const char *const *column = columns; *column; column++)
        fprintf(out, "%s%s", *column, column[1] ? "," : "\r\n");
    CW_EACH (row, rows) {
        for (const char *const *column = columns; *column; column++) {
            write_cell(out, json_object_get(row, *column));
            fputs(column[1] ? "," : "\r\n", out);
        }
    }
}
