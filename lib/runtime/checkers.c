/* The list of checkers, in the order in which they see an event. The race checker takes a
 * footprint over, watches end before red zones are read, and red zone checks tell which launch has
 * failed. */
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
