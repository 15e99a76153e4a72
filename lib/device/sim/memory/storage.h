/* The simulator's "device" memory: addresses that host code cannot touch, with their bytes kept
 * elsewhere. A tile that holds one repeated word takes no RAM.
 *
 *   | bytes | gap | addresses, PROT_NONE | gap |
 */
#ifndef CUW_DEVICE_SIM_MEMORY_STORAGE_H
#define CUW_DEVICE_SIM_MEMORY_STORAGE_H

#include "device/reserved.h"

typedef struct cuw_storage cuw_storage;

CUW_SHARED cuw_storage *cuw_storage_create(size_t bytes);
/* Frees the bytes, and then the addresses. */
CUW_SHARED void cuw_storage_destroy(cuw_storage *storage);
void cuw_storage_release(uintptr_t base, size_t bytes);
/* Keeps the addresses from new blocks, instead of releasing them. */
CUW_SHARED void cuw_storage_reserve(cuw_reserved_by reason, uintptr_t base, size_t bytes);
CUW_SHARED uintptr_t cuw_storage_base(const cuw_storage *storage);

/* Where the bytes lie, by which their shadow is known. */
uintptr_t cuw_storage_host(const cuw_storage *storage, uintptr_t address);

void cuw_storage_read(const cuw_storage *storage, uintptr_t address, void *into, size_t bytes);
void cuw_storage_write(cuw_storage *storage, uintptr_t address, const void *from, size_t bytes);
/* The bytes have been written in place, by the host. */
void cuw_storage_written(const cuw_storage *storage, uintptr_t address, size_t bytes);
/* The word lies at addresses that are multiples of four, wherever the range starts. */
CUW_SHARED void cuw_storage_fill(cuw_storage *storage, uintptr_t address, uint32_t word,
                                 size_t bytes);

/* Copies bytes and their shadow. A tile that holds one word takes no RAM at the other end either.
 */
CUW_SHARED void cuw_storage_copy(cuw_storage *to, uintptr_t to_address, const cuw_storage *from,
                                 uintptr_t from_address, size_t bytes);

/* Shortens *bytes to the end of the address's tile. Returns whether that holds one word throughout.
 */
bool cuw_storage_tile(const cuw_storage *storage, uintptr_t address, size_t *bytes, uint32_t *word);
/* The bytes from the address to the end of its tile, to read and write in place. */
unsigned char *cuw_storage_open(cuw_storage *storage, uintptr_t address);

/* The same for any bytes. Narrows [from, to), which holds them, to what can be used in place with
 * them. */
void *cuw_storage_open_around(cuw_storage *storage, uintptr_t address, size_t bytes,
                              uintptr_t *from, uintptr_t *to);
/* Adds to the count of those who may be using opened bytes without the simulator's lock. */
void cuw_storage_hold(int change);

/* Lets host code use the pages of a range at their device addresses, until as many calls have
 * concealed them again. False if that is not possible. The storage may be destroyed between the two
 * calls if memory is held. */
bool cuw_storage_expose(cuw_storage *storage, uintptr_t address, size_t bytes);
void cuw_storage_conceal(cuw_storage *storage, uintptr_t address, size_t bytes);
/* Storage that was created before this call can be exposed only while no memory is held. */
CUW_SHARED void cuw_storage_prepare_exposure(void);

#endif
