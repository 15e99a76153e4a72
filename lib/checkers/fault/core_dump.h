/* Finds the source line of a kernel's fault in the dump that `cuwarden run --fence` asks for. */
#ifndef CUW_CHECKERS_FAULT_CORE_DUMP_H
#define CUW_CHECKERS_FAULT_CORE_DUMP_H

#include "report/prose.h"

/* Names the folder in which the driver leaves each process's dump, under its process number. */
#define CUW_DUMPS_VARIABLE "CUWARDEN_DUMPS"

/* Whether the driver has written a dump. The wait that caused it returns success all the same. */
bool cuw_core_dump_exists(void);

/* ", in KERNEL at FILE:LINE", or nothing. Removes the dump. */
cuw_phrase cuw_core_dump_place(void);

#endif
