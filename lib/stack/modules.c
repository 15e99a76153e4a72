#include "stack/modules.h"
#include "base/locks.h"
#include "base/names.h"
#include <fnmatch.h>
#include <limits.h>
#include <link.h>
#include <string.h>
#include <unistd.h>

#define EXECUTABLE_LINK "/proc/self/exe"

static char executable[PATH_MAX]; /* under CUW_LOCK_STACKS */

/* Under a lock of ours, because a fork in the middle would leave the loader's held in the child. */
static int each_module(int (*visit)(struct dl_phdr_info *, size_t, void *), void *data) {
    cuw_lock(CUW_LOCK_STACKS);
    int result = dl_iterate_phdr(visit, data);
    cuw_unlock(CUW_LOCK_STACKS);
    return result;
}

static const char *module_path(const struct dl_phdr_info *module) {
    if (*module->dlpi_name ||
        (!*executable && readlink(EXECUTABLE_LINK, executable, sizeof executable - 1) < 0))
        return cuw_names_intern(module->dlpi_name, PATH_MAX);
    return cuw_names_intern(executable, PATH_MAX);
}

static bool holds(const struct dl_phdr_info *module, uintptr_t pc) {
    for (int i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD &&
            pc - module->dlpi_addr - segment->p_vaddr < segment->p_memsz)
            return true;
    }
    return false;
}

typedef struct {
    cuw_return *frames;
    int count;
} frame_list;

static int note_module(struct dl_phdr_info *module, size_t size, void *data) {
    (void)size;
    const frame_list *list = data;
    const char *path = NULL;
    for (cuw_return *frame = list->frames; frame < list->frames + list->count; frame++)
        if (holds(module, frame->pc)) {
            path = path ? path : module_path(module);
            *frame = (cuw_return){frame->pc, frame->pc - module->dlpi_addr, path};
        }
    return 0;
}

void cuw_modules_locate(cuw_return *frames, int count) {
    for (int i = 0; i < count; i++)
        frames[i] = (cuw_return){frames[i].pc, frames[i].pc, ""};
    each_module(note_module, &(frame_list){frames, count});
}

bool cuw_modules_still_hold(const cuw_return *frame) {
    cuw_return now = *frame;
    cuw_modules_locate(&now, 1);
    return now.module == frame->module && now.offset == frame->offset;
}

typedef struct {
    const uintptr_t *pcs;
    int count, lasting;
    bool is_past_loader;
} lasting_search;

/* Modules are listed in the order of loading, so those up to the loader came with the program. */
static int count_lasting(struct dl_phdr_info *module, size_t size, void *data) {
    (void)size;
    lasting_search *search = data;
    if (!search->is_past_loader || holds(module, (uintptr_t)executable)) /* we stay too */
        for (int i = 0; i < search->count; i++)
            search->lasting += holds(module, search->pcs[i]);
    search->is_past_loader |= module->dlpi_addr == _r_debug.r_ldbase;
    return 0;
}

bool cuw_modules_last(const uintptr_t *pcs, int count) {
    lasting_search search = {pcs, count};
    each_module(count_lasting, &search);
    return search.is_past_loader && search.lasting == count;
}

const char *cuw_modules_file(const char *module) {
    cuw_lock(CUW_LOCK_STACKS);
    bool is_executable = *module && !strcmp(module, executable);
    cuw_unlock(CUW_LOCK_STACKS);
    return is_executable ? EXECUTABLE_LINK : module;
}

static int read_unloads(struct dl_phdr_info *module, size_t size, void *unloads) {
    (void)size;
    *(uint64_t *)unloads = module->dlpi_subs;
    return 1;
}

uint64_t cuw_modules_unloads(void) {
    uint64_t unloads = 0;
    each_module(read_unloads, &unloads);
    return unloads;
}

static int has_name(struct dl_phdr_info *module, size_t size, void *name) {
    (void)size;
    return !strcmp(basename(module->dlpi_name), name);
}

bool cuw_modules_include(const char *name) {
    return each_module(has_name, (void *)name);
}

static int names_symbol(struct dl_phdr_info *module, size_t size, void *symbol) {
    (void)size;
    uintptr_t names = 0, bytes = 0;
    for (const ElfW(Phdr) *at = module->dlpi_phdr; at < module->dlpi_phdr + module->dlpi_phnum;
         at++)
        for (const ElfW(Dyn) *entry = (const ElfW(Dyn) *)(module->dlpi_addr + at->p_vaddr);
             at->p_type == PT_DYNAMIC && entry->d_tag; entry++) {
            names = entry->d_tag == DT_STRTAB ? entry->d_un.d_ptr : names;
            bytes = entry->d_tag == DT_STRSZ ? entry->d_un.d_val : bytes;
        }
    /* That of the kernel's own module is not relocated. */
    return names && holds(module, names) &&
           memmem((const void *)names, bytes, symbol, strlen(symbol) + 1) &&
           cuw_modules_classify(module->dlpi_name) != CUW_MODULE_RUNTIME;
}

bool cuw_modules_import(const char *symbol) {
    return each_module(names_symbol, (void *)symbol);
}

bool cuw_matches_any(const char *text, const char *const *patterns) {
    while (*patterns && fnmatch(*patterns, text, 0))
        patterns++;
    return *patterns != NULL;
}

cuw_module_class cuw_modules_classify(const char *path) {
    static const char *const runtimes[] = {"libcuwarden*.so*", "libcudart*.so*", "libcuda.so*",
                                           "libcudafor*.so*", NULL};
    static const char *const libraries[] = {
        "libcublas*", "libcufft*",    "libcusparse*", "libcusolver*", "libcurand*",  "libcudnn*",
        "libcudss*",  "libcutensor*", "libcufile*",   "libcupti*",    "libnccl*",    "libnvshmem*",
        "libnpp*",    "libnvjpeg*",   "libnvblas*",   "libnvidia-*",  "libnvoptix*", NULL};
    static const char *const frameworks[] = {
        "libc10*", "libtorch*", "libtensorflow*", "libgomp-plugin-*", "libomptarget*", "libnvomp*",
        "libaccdevice*", "libacccuda*", "libcudadevice*", "libuc[tm]_cuda*", "libfabric.*",
        "libmpi.*", "libmpi_abi.*", "libmpich.*", "libopen-pal*", "*mca_*cuda*",
        /* Cray's MPICH has a name for each compiler; the rest is IBM's Spectrum MPI. */
        "libmpi_cray*", "libmpi_gnu*", "libmpi_intel*", "libmpi_nvidia*", "libmpi_aocc*",
        "libmpi_amd*", "libmpi_gtl_*", "libmpich_*", "libmpi_ibm*", "libpami*", "libcollectives.*",
        "mca_*_pami.*", "mca_coll_ibm.*", NULL};
    static const char *const packages[] = {"*/cupy/*",        "*/cupy_backends/*", "*/jaxlib/*",
                                           "*/jax_plugins/*", "*/tensorflow/*",    NULL};
    const char *name = basename(path);
    if (cuw_matches_any(name, runtimes))
        return CUW_MODULE_RUNTIME;
    if (cuw_matches_any(name, libraries))
        return CUW_MODULE_LIBRARY;
    bool framework = cuw_matches_any(name, frameworks) ||
                     (strstr(name, ".so") && cuw_matches_any(path, packages));
    return framework ? CUW_MODULE_FRAMEWORK : CUW_MODULE_PROGRAM;
}
