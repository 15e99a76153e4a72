! Checks an array on the device against the CPU's result, from Fortran.
program port
    use, intrinsic :: iso_c_binding, only: c_double, c_int64_t
    use cuwarden
    implicit none
    real(c_double) :: reference(0:33, 0:33) ! with a halo, which the device's array lacks
    type(cuw_array) :: pressure
    type(cuw_comparison) :: found
    integer(c_int64_t) :: before

    before = cuw_checkpoint_now()
    reference = 1
    call cuw_allocate(pressure, CUW_DOUBLE, [32, 32], 'pressure')
    call cuw_copy(pressure, reference(1:32, 1:32))
    ! A kernel would take cuw_address(pressure) here.
    call cuw_compare(reference(1:32, 1:32), pressure, cuw_tolerance(relative=1d-12))

    reference(5:6, 2) = 1.5d0
    call cuw_compare(reference(1:32, 1:32), pressure, result=found)
    print '(i0, a, i0)', found%mismatches, ' differ, first at ', found%first

    call cuw_free(pressure)
    call cuw_check_leaks(before, cuw_checkpoint_now())
end program
