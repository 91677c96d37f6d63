#include <stdlib.h>
#include <string.h>

#include "process/options.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size), error[100] = "";
    struct cw_options options;
    if (cw_options_parse(&options, text, error, sizeof error) == (*error != '\0'))
        abort(); /* there is a message exactly when there is a mistake */
    cw_options_clear(&options);
    free(text);
    return 0;
}
