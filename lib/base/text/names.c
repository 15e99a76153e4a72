/* Interns strings in a hash table. */
#include "base/text/names.h"
#include "base/heap.h"
#include "base/locks.h"

typedef struct {
    UT_hash_handle hh;
    char text[];
} name;

static name *names;

static name *add(const char *text, size_t length) {
    name *entry =
        HASH_COUNT(names) < CUW_MAX_NAMES ? cuw_heap_alloc(sizeof *entry + length + 1) : NULL;
    if (!entry)
        return NULL;
    memcpy(entry->text, text, length);
    HASH_ADD_KEYPTR(hh, names, entry->text, (unsigned)length, entry);
    if (entry->hh.tbl)
        return entry;
    cuw_heap_free(entry);
    return NULL;
}

const char *cuw_names_intern(const char *text, size_t limit) {
    size_t length = text ? strnlen(text, limit) : 0;
    while (length && ((unsigned char)text[length] & 0xc0) == 0x80)
        length--; /* Do not cut inside a UTF-8 character. */
    if (!length)
        return "";
    name *entry;
    cuw_lock(CUW_LOCK_NAMES);
    HASH_FIND(hh, names, text, (unsigned)length, entry);
    if (!entry)
        entry = add(text, length);
    cuw_unlock(CUW_LOCK_NAMES);
    return entry ? entry->text : "";
}
