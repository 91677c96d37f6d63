/* What the wheel carries in place of the system's packages. scripts/bundle.py puts it there. */
#pragma once

/* The path of a bundled file, or NULL in any other kind of installation. Free it with g_free. */
char *cw_bundled_file(const char *name);
