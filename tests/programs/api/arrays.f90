! The Fortran module's scenarios: `program NAME`. Exit status 3: it saw a wrong result.
program arrays
    use, intrinsic :: iso_c_binding
    use cuwarden
    implicit none
    character(32) :: scenario
    type(cuw_array) :: device, other
    type(cuw_comparison) :: found
    integer :: stat

    call get_command_argument(1, scenario)
    select case (scenario)
    case ('correct')
        call every_kind()
        call sections()
        call refusals()
        call pinned_memory_and_statistics()
    case ('findings')
        call findings()
    case ('unhandled')
        call cuw_allocate(device, CUW_INT32, [3], 'short')
        call cuw_copy(device, [1, 2, 3, 4])
    case default
        error stop 2
    end select

contains

    subroutine require(condition, what)
        logical, intent(in) :: condition
        character(*), intent(in) :: what
        if (condition) return
        print *, 'wrong: ', what
        error stop 3
    end subroutine

    subroutine every_kind()
        block
            integer(c_int8_t) :: host(3) = [-1_c_int8_t, 2_c_int8_t, 3_c_int8_t], back(3)
            call cuw_allocate(device, CUW_INT8, [3], 'kind')
            call cuw_copy(device, host)
            call cuw_copy(back, device)
            call cuw_compare(back(3:1:-1), device, result=found)
            call require(all(abs(back - host) <= 0) .and. nint(found%max_absolute) == 4, &
                         'int8')
            call cuw_free(device)
        end block
        block
            integer(c_int16_t) :: host(3) = [-1_c_int8_t, 2_c_int8_t, 3_c_int8_t], back(3)
            call cuw_allocate(device, CUW_INT16, [3], 'kind')
            call cuw_copy(device, host)
            call cuw_copy(back, device)
            call cuw_compare(back(3:1:-1), device, result=found)
            call require(all(abs(back - host) <= 0) .and. nint(found%max_absolute) == 4, &
                         'int16')
            call cuw_free(device)
        end block
        block
            integer(c_int32_t) :: host(3) = [-1_c_int8_t, 2_c_int8_t, 3_c_int8_t], back(3)
            call cuw_allocate(device, CUW_INT32, [3], 'kind')
            call cuw_copy(device, host)
            call cuw_copy(back, device)
            call cuw_compare(back(3:1:-1), device, result=found)
            call require(all(abs(back - host) <= 0) .and. nint(found%max_absolute) == 4, &
                         'int32')
            call cuw_free(device)
        end block
        block
            integer(c_int64_t) :: host(3) = [-1_c_int8_t, 2_c_int8_t, 3_c_int8_t], back(3)
            call cuw_allocate(device, CUW_INT64, [3], 'kind')
            call cuw_copy(device, host)
            call cuw_copy(back, device)
            call cuw_compare(back(3:1:-1), device, result=found)
            call require(all(abs(back - host) <= 0) .and. nint(found%max_absolute) == 4, &
                         'int64')
            call cuw_free(device)
        end block
        block
            real(c_float) :: host(3) = [-1_c_int8_t, 2_c_int8_t, 3_c_int8_t], back(3)
            call cuw_allocate(device, CUW_FLOAT, [3], 'kind')
            call cuw_copy(device, host)
            call cuw_copy(back, device)
            call cuw_compare(back(3:1:-1), device, result=found)
            call require(all(abs(back - host) <= 0) .and. nint(found%max_absolute) == 4, &
                         'float')
            call cuw_free(device)
        end block
        block
            real(c_double) :: host(3) = [-1_c_int8_t, 2_c_int8_t, 3_c_int8_t], back(3)
            call cuw_allocate(device, CUW_DOUBLE, [3], 'kind')
            call cuw_copy(device, host)
            call cuw_copy(back, device)
            call cuw_compare(back(3:1:-1), device, result=found)
            call require(all(abs(back - host) <= 0) .and. nint(found%max_absolute) == 4, &
                         'double')
            call cuw_free(device)
        end block
        block
            complex(c_float_complex) :: host(3) = [-1_c_int8_t, 2_c_int8_t, 3_c_int8_t], back(3)
            call cuw_allocate(device, CUW_COMPLEX_FLOAT, [3], 'kind')
            call cuw_copy(device, host)
            call cuw_copy(back, device)
            call cuw_compare(back(3:1:-1), device, result=found)
            call require(all(abs(back - host) <= 0) .and. nint(found%max_absolute) == 4, &
                         'complex_float')
            call cuw_free(device)
        end block
        block
            complex(c_double_complex) :: host(3) = [-1_c_int8_t, 2_c_int8_t, 3_c_int8_t], back(3)
            call cuw_allocate(device, CUW_COMPLEX_DOUBLE, [3], 'kind')
            call cuw_copy(device, host)
            call cuw_copy(back, device)
            call cuw_compare(back(3:1:-1), device, result=found)
            call require(all(abs(back - host) <= 0) .and. nint(found%max_absolute) == 4, &
                         'complex_double')
            call cuw_free(device)
        end block
    end subroutine

    subroutine sections()
        integer :: grid(6, 5, 4), back(6, 5, 4), flat(36), i
        integer, pointer :: strided(:, :, :)
        target :: grid
        grid = reshape([(i, i=1, size(grid))], shape(grid))
        call cuw_allocate(device, CUW_INT32, [3, 3, 4], 'interior')
        call cuw_allocate(other, CUW_INT32, [36_c_int64_t], 'flat')
        call cuw_copy(device, grid(1:6:2, 2:4, 4:1:-1))
        call cuw_copy(other, device)
        call cuw_copy(flat, other)
        call require(all(flat == [grid(1:6:2, 2:4, 4:1:-1)]), 'upload of a section')
        back = 0
        call cuw_copy(back(1:6:2, 2:4, 4:1:-1), device)
        call require(count(back == grid) == 36 .and. count(back /= 0) == 36, 'download')
        strided => grid(1:6:2, 2:4, 4:1:-1)
        call cuw_compare(strided, device)
        call through_an_assumed_shape(grid(1:6:2, 2:4, 4:1:-1))
        call cuw_compare(other, device)
        flat(5) = flat(5) + 1
        flat(9) = flat(9) + 7
        call cuw_compare(flat, device, result=found)
        call require(found%mismatches == 2 .and. found%first == 5 .and. found%worst == 9, 'result')
        call cuw_compare(flat, device, cuw_tolerance(absolute=7), found)
        call require(found%mismatches == 0 .and. found%first == 0, 'tolerance')
        call cuw_free(device)
        call cuw_free(other)
    end subroutine

    subroutine through_an_assumed_shape(section)
        integer, intent(in) :: section(:, :, :)
        call cuw_compare(section, device)
    end subroutine

    subroutine refusals()
        call cuw_copy(device, [1, 2], stat)
        call require(stat == CUW_ERROR_NULL_POINTER, 'not allocated')
        call cuw_allocate(device, 99, [2], 'pair', stat=stat)
        call require(stat == CUW_ERROR_BAD_ARGUMENT, 'no type')
        call cuw_allocate(device, CUW_INT32, [2], 'pair')
        call cuw_allocate(device, CUW_INT32, [5], 'pair', stat=stat)
        call require(stat == CUW_ERROR_BAD_ARGUMENT .and. cuw_size(device) == 2, 'allocated twice')
        call cuw_copy(device, [1.0, 2.0], stat)
        call require(stat == CUW_ERROR_BAD_ARGUMENT, 'another type')
        call cuw_compare([1, 2, 3], device, stat=stat)
        call require(stat == CUW_ERROR_BAD_SIZE, 'another size')
        call cuw_free(device)
        call cuw_free(device)
    end subroutine

    subroutine pinned_memory_and_statistics()
        real(c_float), pointer :: stage(:)
        type(cuw_stats) :: stats
        call cuw_allocate(other, CUW_FLOAT, [10], 'stage', CUW_SPACE_PINNED)
        call c_f_pointer(cuw_address(other), stage, [cuw_size(other)])
        stage = 0
        call cuw_compare(-stage, other, cuw_tolerance(signed_zero=.true.), found)
        call require(found%mismatches == 10, 'signed zero')
        call cuw_get_stats(stats, CUW_SPACE_PINNED)
        call require(stats%live_bytes == 40 .and. stats%total_blocks == 1, 'pinned statistics')
        call cuw_free(other)
        call cuw_get_stats(stats)
        call require(stats%live_blocks == 0 .and. stats%peak_blocks == 2, 'all statistics')
    end subroutine

    subroutine findings()
        integer(c_int64_t) :: before
        integer, target :: grid(4, 3, 2)
        before = cuw_checkpoint_now()
        grid = 0
        call cuw_allocate(device, CUW_INT32, [-4, -3], 'negative', stat=stat)
        call require(stat == CUW_ERROR_BAD_SIZE, 'negative extents')
        call cuw_allocate(device, CUW_INT32, shape(grid), 'grid   ')
        call cuw_copy(device, grid)
        call cuw_pair(grid, device)
        call cuw_pair(grid(:, :, 1), device, stat)
        call require(stat == CUW_ERROR_BAD_SIZE, 'unequal sides')
        call cuw_expect_golden('grid  ', device)
        call cuw_expect_golden('rows', reshape([0d0, .5d0, 1d0, 1.5d0, 2d0, 2.5d0], [3, 2]))
        grid(4, 2, 2) = 9
        call cuw_compare(grid, device, stat=stat)
        call require(stat == CUW_ERROR_MISMATCH, 'mismatch')
        call cuw_check_leaks(before, cuw_checkpoint_now(), stat)
        call require(stat == CUW_ERROR_LEAK, 'leak')
        other = device
        call cuw_free(device)
        call cuw_copy(grid, other, stat)
        call require(stat == CUW_ERROR_USE_AFTER_FREE, 'use after free')
        call cuw_free(other, stat)
        call require(stat == CUW_ERROR_DOUBLE_FREE, 'double free')
        print '(a)', 'all seen'
    end subroutine
end program
