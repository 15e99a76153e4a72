/* Fills host memory with a repeated 32-bit word. The word is aligned to addresses that are
 * multiples of four, wherever a range starts. */
#ifndef CUW_DEVICE_PATTERN_H
#define CUW_DEVICE_PATTERN_H

#include "base/base.h"

static inline unsigned char cuw_pattern_byte(uint32_t word, uintptr_t address) {
    return (unsigned char)(word >> address % 4 * 8);
}

/* Fills `into` with the bytes that the pattern has from `address` on. */
void cuw_pattern_fill(void *into, uintptr_t address, uint32_t word, size_t bytes);

#endif
