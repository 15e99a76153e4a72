/* Arming one block takes a launch and a wait, three times as long as allocating it. So when the
 * program keeps asking for one small size, blocks are armed ahead of it, many at a time. */
#ifndef CUW_CHECKERS_REDZONE_STOCK_H
#define CUW_CHECKERS_REDZONE_STOCK_H

#include "checkers/redzone/check.h"

/* Gives a described block the place of an armed one. If there is none, *wanted is how many it is
 * worth putting in stock. */
bool cuw_stock_take(cuw_block *block, size_t *wanted);

/* Arms and keeps unrecorded blocks like the one that could not be taken. Returns how many. */
size_t cuw_stock_put(cuw_block *blocks, size_t count);

#endif
