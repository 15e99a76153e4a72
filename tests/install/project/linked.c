/* Leaks a block through the API, unless it is given an argument. */
#include <cuwarden/cuwarden.h>

int main(int argc, char **argv) {
    (void)argv;
    float *velocity;
    cuw_malloc(&velocity, 1000 * sizeof(float));
    if (argc > 1)
        cuw_free(velocity);
    return 0;
}
