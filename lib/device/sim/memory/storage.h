/* The backing store of the simulator's device memory. A storage has a range of device addresses,
 * which host code cannot access, and keeps their bytes in a separate range. The bytes are divided
 * into tiles, and a tile that holds one repeated word takes no RAM.
 *
 *   | bytes | gap | device addresses, PROT_NONE | gap |
 */
#ifndef CUW_DEVICE_SIM_MEMORY_STORAGE_H
#define CUW_DEVICE_SIM_MEMORY_STORAGE_H

#include "device/reserved.h"

typedef struct cuw_storage cuw_storage;

CUW_SHARED cuw_storage *cuw_storage_create(size_t bytes);
/* cuw_storage_destroy frees the bytes. The device addresses stay mapped until the caller passes
 * them to cuw_storage_release or cuw_storage_reserve. */
CUW_SHARED void cuw_storage_destroy(cuw_storage *storage);
void cuw_storage_release(uintptr_t base, size_t bytes);
/* Like cuw_storage_release, but keeps new blocks from getting the addresses for a while. */
CUW_SHARED void cuw_storage_reserve(cuw_reserved_by reason, uintptr_t base, size_t bytes);
CUW_SHARED uintptr_t cuw_storage_base(const cuw_storage *storage);

/* Returns the host address of the bytes at a device address. Shadow memory is indexed by the host
 * address. */
uintptr_t cuw_storage_host(const cuw_storage *storage, uintptr_t address);

void cuw_storage_read(const cuw_storage *storage, uintptr_t address, void *into, size_t bytes);
void cuw_storage_write(cuw_storage *storage, uintptr_t address, const void *from, size_t bytes);
/* Marks bytes that host code has written in place as defined in the shadow memory. */
void cuw_storage_written(const cuw_storage *storage, uintptr_t address, size_t bytes);
/* The word is aligned to addresses that are multiples of four, wherever the range starts. */
CUW_SHARED void cuw_storage_fill(cuw_storage *storage, uintptr_t address, uint32_t word,
                                 size_t bytes);

/* Copies bytes and their shadow. A tile of one repeated word takes no RAM in the target either. */
CUW_SHARED void cuw_storage_copy(cuw_storage *to, uintptr_t to_address, const cuw_storage *from,
                                 uintptr_t from_address, size_t bytes);

/* Shortens *bytes so that the range ends within the address's tile. Returns whether that tile holds
 * one repeated word, and if so sets *word. */
bool cuw_storage_tile(const cuw_storage *storage, uintptr_t address, size_t *bytes, uint32_t *word);
/* Returns a host pointer for reading and writing in place, from the address to the end of its
 * tile. */
unsigned char *cuw_storage_open(cuw_storage *storage, uintptr_t address);

/* Like cuw_storage_open, but for a range of any length. [*from, *to) must contain the range, and is
 * narrowed to the part around it that can also be accessed in place. */
void *cuw_storage_open_around(cuw_storage *storage, uintptr_t address, size_t bytes,
                              uintptr_t *from, uintptr_t *to);
/* Adds to the number of holders, who may be accessing opened bytes without the simulator's lock. */
void cuw_storage_hold(int change);

/* Lets host code access the pages of a range at their device addresses, until each such call has
 * been matched by cuw_storage_conceal. Returns false if that is not possible. The storage may be
 * destroyed between the two calls if memory is held. */
bool cuw_storage_expose(cuw_storage *storage, uintptr_t address, size_t bytes);
void cuw_storage_conceal(cuw_storage *storage, uintptr_t address, size_t bytes);
/* Makes new storage use shared memory, which exposing requires. Storage that was created before
 * this call can be exposed only while no memory is held. */
CUW_SHARED void cuw_storage_prepare_exposure(void);

#endif
