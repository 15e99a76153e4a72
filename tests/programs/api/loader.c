/* Opens the library, leaks a block and closes it again, three times. */
#include <cuwarden/cuwarden.h>
#include <dlfcn.h>

int main(int argc, char **argv) {
    for (int round = 0; round < 3 && argc > 1; round++) {
        void *library = dlopen(argv[1], RTLD_NOW), *block;
        __typeof__(cuw_alloc_at) *allocate = NULL;
        if (library)
            *(void **)&allocate = dlsym(library, "cuw_alloc_at");
        if (!allocate || allocate(&block, 10, NULL, NULL) || dlclose(library))
            return 1;
    }
    return 0;
}
