/* Finds the source line of a kernel's fault in the dump that `cuwarden run --fence` asks for. */
#ifndef CUW_DEVICE_CORE_DUMP_H
#define CUW_DEVICE_CORE_DUMP_H

#include "base/text.h"

/* Names the folder in which the driver leaves each process's dump, under its process number. */
#define CUW_DUMPS_VARIABLE "CUWARDEN_DUMPS"

/* Whether the driver has written a dump. The wait that caused it returns success all the same. */
bool cuw_core_dump_exists(void);

/* Adds ", at FILE:LINE" and the thread, if they are known. Removes the dump. */
void cuw_core_dump_read(cuw_text *place);

#endif
