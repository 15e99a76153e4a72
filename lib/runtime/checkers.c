/* Lists the checkers in the order in which they receive each event. The order matters:
 * - The race checker takes ownership of a launch's footprint, so other users of it come earlier.
 * - The race checker ends watches on pages before the red zone checker reads those pages.
 * - The red zone checks reveal which launch has failed, before the fault checker reports it.
 */
#include "checkers/checkers.h"
#include "core/late.h"

__attribute__((constructor)) static void list_checkers(void) {
    static cuw_checker *const checkers[] = {cuw_stale_checker,
                                            cuw_race_checker,
                                            cuw_access_checker,
                                            cuw_late_checker,
                                            cuw_redzone_checker,
                                            cuw_fault_checker,
                                            cuw_leak_checker,
                                            cuw_uninit_checker,
                                            cuw_finite_checker,
                                            cuw_usage_checker,
                                            NULL};
    cuw_checkers = checkers;
}
