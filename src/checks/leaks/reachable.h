#pragma once
static inline void cw_find_reachable(void)
{
}
#define cw_site_is_all_reachable(s) 0
