/* A program's own functions, under names that cuwarden's libraries use too. */
#include <stdlib.h>

#define NOT_FOR_CUWARDEN(name) \
    void name(void)            \
    {                          \
        abort();               \
    }

#ifdef JSON
NOT_FOR_CUWARDEN(json_array)
NOT_FOR_CUWARDEN(json_object_get)
NOT_FOR_CUWARDEN(json_string)
#else
NOT_FOR_CUWARDEN(dwarf_attr)
NOT_FOR_CUWARDEN(dwarf_child)
NOT_FOR_CUWARDEN(dwarf_tag)
#endif
