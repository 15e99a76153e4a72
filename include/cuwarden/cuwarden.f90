! The Fortran 2018 API, over the C API. Compile this file with your program.
module cuwarden
    use, intrinsic :: iso_c_binding
    implicit none
    private

    public :: cuw_allocate, cuw_free, cuw_address, cuw_size, cuw_copy, cuw_compare
    public :: cuw_expect_golden, cuw_pair, cuw_checkpoint_now, cuw_check_leaks, cuw_get_stats

    ! The constants and the bind(c) types repeat those of types.h.
    integer, parameter, public :: CUW_INT8 = 1, CUW_INT16 = 3, CUW_INT32 = 5, CUW_INT64 = 7, &
        CUW_FLOAT = 8, CUW_DOUBLE = 9, CUW_COMPLEX_FLOAT = 10, CUW_COMPLEX_DOUBLE = 11
    integer, parameter, public :: CUW_SPACE_PINNED = 1, CUW_SPACE_DEVICE = 2, CUW_SPACE_MANAGED = 3
    integer, parameter, public :: CUW_OK = 0, CUW_ERROR_BAD_ARGUMENT = 1, &
        CUW_ERROR_OUT_OF_MEMORY = 2, CUW_ERROR_NULL_POINTER = 3, CUW_ERROR_WRONG_DIRECTION = 4, &
        CUW_ERROR_WRONG_SPACE = 5, CUW_ERROR_OUT_OF_BOUNDS = 6, CUW_ERROR_OVERLAP = 7, &
        CUW_ERROR_BAD_SIZE = 8, CUW_ERROR_DOUBLE_FREE = 9, CUW_ERROR_INVALID_FREE = 10, &
        CUW_ERROR_MISMATCHED_FREE = 11, CUW_ERROR_USE_AFTER_FREE = 12, CUW_ERROR_LEAK = 13, &
        CUW_ERROR_KERNEL_OVERFLOW = 14, CUW_ERROR_KERNEL_FAULT = 15, CUW_ERROR_MISMATCH = 16, &
        CUW_ERROR_WRONG_OWNER = 17, CUW_ERROR_CUDA = 18
    integer(c_int), parameter :: INFER = 4, RELEASE_ANY = 4, ALL_SPACES = -1, &
        EXPECT = int(z'80000'), NAN_MATCHES = int(z'200000'), SIGNED_ZERO = int(z'400000'), &
        ONE_BASED = int(z'800000')
    integer, parameter :: NO_TYPE = 0
    integer(c_size_t), parameter :: TYPE_BYTES(11) = [1, 0, 2, 0, 4, 0, 8, 4, 8, 8, 16]

    ! A handle to an array. Assigning it does not copy the elements, and leaving its scope does not
    ! free them.
    type, public :: cuw_array
        private
        type(c_ptr) :: address = c_null_ptr
        integer :: element = NO_TYPE
        integer(c_size_t) :: count = 0
        integer(c_size_t) :: shape(2) = 0 ! for reports, as in cuw_compare_options
    end type

    type, public :: cuw_tolerance
        real(c_double) :: absolute = 0, relative = 0
        integer(c_int64_t) :: ulps = 0
        logical :: nan_matches = .false., signed_zero = .false.
    end type

    ! `first` and `worst` count from 1 in array element order, and are 0 if nothing differs.
    type, public :: cuw_comparison
        integer(c_int64_t) :: mismatches = 0, first = 0, worst = 0
        real(c_double) :: max_absolute = 0, max_relative = 0
        integer(c_int64_t) :: max_ulps = 0
    end type

    type, public, bind(c) :: cuw_stats
        integer(c_size_t) :: size = 0
        integer(c_int64_t) :: live_bytes = 0, live_blocks = 0, peak_bytes = 0, peak_blocks = 0, &
            total_bytes = 0, total_blocks = 0
    end type

    type, bind(c) :: alloc_options
        integer(c_size_t) :: size = 0
        integer(c_int) :: space = CUW_SPACE_DEVICE, flags = 0
        integer(c_size_t) :: alignment = 0
        type(c_ptr) :: stream = c_null_ptr, label = c_null_ptr, owner = c_null_ptr
        integer(c_int) :: cuda_flags = 0, reserved = 0
    end type

    type, bind(c) :: compare_options
        integer(c_size_t) :: size = 0
        integer(c_int) :: element = 0, flags = 0
        real(c_double) :: absolute = 0, relative = 0
        integer(c_int64_t) :: ulps = 0
        type(c_ptr) :: stream = c_null_ptr
        integer(c_size_t) :: rows = 0, pitch(2) = 0, shape(2) = 0
    end type

    type, bind(c) :: compare_result
        integer(c_size_t) :: size = 0
        integer(c_int64_t) :: mismatches = 0
        real(c_double) :: max_absolute = 0, max_relative = 0
        integer(c_int64_t) :: max_ulps = 0
        integer(c_int64_t) :: first = 0, first_values(4) = 0, worst = 0, worst_values(4) = 0
    end type

    interface
        integer(c_int) function alloc_at(ptr, bytes, options, site) bind(c, name='cuw_alloc_at')
            import
            type(c_ptr), intent(out) :: ptr
            integer(c_size_t), value :: bytes
            type(alloc_options), intent(in) :: options
            type(c_ptr), value :: site
        end function
        integer(c_int) function free_at(ptr, how, stream, site) bind(c, name='cuw_free_at')
            import
            type(c_ptr), value :: ptr, stream, site
            integer(c_int), value :: how
        end function
        integer(c_int) function memcpy_at(to, from, bytes, direction, flags, stream, site) &
            bind(c, name='cuw_memcpy_at')
            import
            type(c_ptr), value :: to, from, stream, site
            integer(c_size_t), value :: bytes
            integer(c_int), value :: direction, flags
        end function
        integer(c_int) function compare_values_at(a, b, count, options, result, site) &
            bind(c, name='cuw_compare_values_at')
            import
            type(c_ptr), value :: a, b, site
            integer(c_size_t), value :: count
            type(compare_options), intent(in) :: options
            type(compare_result), intent(inout) :: result
        end function
        integer(c_int) function expect_golden_at(name, values, count, options, site) &
            bind(c, name='cuw_expect_golden_at')
            import
            character(kind=c_char), intent(in) :: name(*)
            type(c_ptr), value :: values, site
            integer(c_size_t), value :: count
            type(compare_options), intent(in) :: options
        end function
        integer(c_int) function pair_at(host, device, bytes, site) bind(c, name='cuw_pair_at')
            import
            type(c_ptr), value :: host, device, site
            integer(c_size_t), value :: bytes
        end function
        integer(c_int) function check_leaks_at(from, to, site) bind(c, name='cuw_check_leaks_at')
            import
            integer(c_int64_t), value :: from, to
            type(c_ptr), value :: site
        end function
        integer(c_int) function read_stats(space, stats) bind(c, name='cuw_get_stats')
            import
            integer(c_int), value :: space
            type(cuw_stats), intent(inout) :: stats
        end function
        integer(c_int64_t) function cuw_checkpoint_now() bind(c, name='cuw_checkpoint_now')
            import
        end function
    end interface

    interface cuw_allocate
        module procedure allocate_by_int32, allocate_by_int64
    end interface
    interface cuw_copy
        module procedure copy_arrays
        module procedure upload_int8, upload_int16, upload_int32, upload_int64, upload_float
        module procedure upload_double, upload_complex_float, upload_complex_double
        module procedure download_int8, download_int16, download_int32, download_int64
        module procedure download_float, download_double
        module procedure download_complex_float, download_complex_double
    end interface
    interface cuw_compare
        module procedure compare_arrays
        module procedure compare_int8, compare_int16, compare_int32, compare_int64, compare_float
        module procedure compare_double, compare_complex_float, compare_complex_double
    end interface
    interface cuw_expect_golden
        module procedure golden_array
        module procedure golden_int8, golden_int16, golden_int32, golden_int64, golden_float
        module procedure golden_double, golden_complex_float, golden_complex_double
    end interface

contains

    ! As with the allocate statement, a failure stops the program unless `stat` is present.
    subroutine finish(status, message, stat)
        integer, intent(in) :: status
        character(*), intent(in) :: message
        integer, intent(out), optional :: stat
        if (present(stat)) then
            stat = status
        else if (status /= CUW_OK) then
            error stop 'cuwarden: '//message
        end if
    end subroutine

    logical function agree(a, b, stat)
        type(cuw_array), intent(in) :: a, b
        integer, intent(out), optional :: stat
        character(80) :: message
        agree = .false.
        if (a%element == NO_TYPE .or. b%element == NO_TYPE) then
            call finish(CUW_ERROR_NULL_POINTER, 'the array is not allocated', stat)
        else if (a%element /= b%element) then
            call finish(CUW_ERROR_BAD_ARGUMENT, 'the arrays differ in type or kind', stat)
        else if (a%count /= b%count) then
            write (message, '(2(a, i0), a)') 'the arrays have ', a%count, ' and ', b%count, &
                ' elements'
            call finish(CUW_ERROR_BAD_SIZE, trim(message), stat)
        else
            agree = .true.
        end if
    end function

    ! If the extents are negative or too large, the count is -1, which the library refuses.
    type(cuw_array) function described(element, extents) result(array)
        integer, intent(in) :: element
        integer(c_size_t), intent(in) :: extents(:)
        integer :: known
        array%element = element
        array%count = -1
        if (all(extents >= 0) .and. product(real(extents, c_double)) < 2.0_c_double**58) &
            array%count = product(extents)
        known = min(size(extents) - 1, 2)
        array%shape(:known) = extents(:known)
    end function

    ! The host array must be contiguous, and have the target attribute in the caller.
    type(cuw_array) function view(host, element)
        type(*), intent(in), target :: host(..)
        integer, intent(in) :: element
        view = described(element, shape(host, c_size_t))
        if (view%count > 0) view%address = c_loc(host)
    end function

    subroutine allocate_by_int64(array, element, extents, label, space, stat)
        type(cuw_array), intent(inout) :: array
        integer, intent(in) :: element
        integer(c_int64_t), intent(in) :: extents(:)
        character(*), intent(in) :: label
        integer, intent(in), optional :: space
        integer, intent(out), optional :: stat
        character(len(label) + 1, c_char), target :: text
        type(alloc_options) :: options
        type(cuw_array) :: fresh
        integer :: status, i
        if (array%element /= NO_TYPE) then
            call finish(CUW_ERROR_BAD_ARGUMENT, trim(label)//' is already allocated', stat)
        else if (.not. any([(i == element .and. TYPE_BYTES(i) > 0, i=1, size(TYPE_BYTES))])) then
            call finish(CUW_ERROR_BAD_ARGUMENT, trim(label)//' has no known element type', stat)
        else
            text = trim(label)//c_null_char
            options%size = c_sizeof(options)
            options%label = c_loc(text)
            if (present(space)) options%space = space
            fresh = described(element, extents)
            status = alloc_at(fresh%address, fresh%count*TYPE_BYTES(element), options, c_null_ptr)
            if (status == CUW_OK) array = fresh
            call finish(status, 'cannot allocate '//trim(label), stat)
        end if
    end subroutine

    subroutine allocate_by_int32(array, element, extents, label, space, stat)
        type(cuw_array), intent(inout) :: array
        integer, intent(in) :: element
        integer(c_int32_t), intent(in) :: extents(:)
        character(*), intent(in) :: label
        integer, intent(in), optional :: space
        integer, intent(out), optional :: stat
        call allocate_by_int64(array, element, int(extents, c_int64_t), label, space, stat)
    end subroutine

    subroutine cuw_free(array, stat)
        type(cuw_array), intent(inout) :: array
        integer, intent(out), optional :: stat
        integer :: status
        status = free_at(array%address, RELEASE_ANY, c_null_ptr, c_null_ptr)
        array = cuw_array()
        call finish(status, 'cuw_free failed', stat)
    end subroutine

    type(c_ptr) function cuw_address(array)
        type(cuw_array), intent(in) :: array
        cuw_address = array%address
    end function

    pure integer(c_size_t) function cuw_size(array)
        type(cuw_array), intent(in) :: array
        cuw_size = array%count
    end function

    subroutine copy_arrays(to, from, stat)
        type(cuw_array), intent(in) :: to, from
        integer, intent(out), optional :: stat
        if (.not. agree(to, from, stat)) return
        call finish(memcpy_at(to%address, from%address, to%count*TYPE_BYTES(to%element), INFER, &
                              0, c_null_ptr, c_null_ptr), 'cuw_copy failed', stat)
    end subroutine

    logical function set_options(options, array, tolerance, stat)
        type(compare_options), intent(out) :: options
        type(cuw_array), intent(in) :: array
        type(cuw_tolerance), intent(in), optional :: tolerance
        integer, intent(out), optional :: stat
        type(cuw_tolerance) :: within
        if (present(tolerance)) within = tolerance
        options = compare_options(c_sizeof(options), array%element, 0, within%absolute, &
                                  within%relative, within%ulps, shape=array%shape)
        options%flags = ONE_BASED + merge(NAN_MATCHES, 0, within%nan_matches) + &
            merge(SIGNED_ZERO, 0, within%signed_zero)
        set_options = within%ulps >= 0
        if (.not. set_options) call finish(CUW_ERROR_BAD_ARGUMENT, 'a tolerance is negative', stat)
    end function

    subroutine golden_array(name, values, tolerance, stat)
        character(*), intent(in) :: name
        type(cuw_array), intent(in) :: values
        type(cuw_tolerance), intent(in), optional :: tolerance
        integer, intent(out), optional :: stat
        type(compare_options) :: options
        if (.not. agree(values, values, stat)) return
        if (.not. set_options(options, values, tolerance, stat)) return
        call finish(expect_golden_at(trim(name)//c_null_char, values%address, values%count, &
                                     options, c_null_ptr), 'cuw_expect_golden failed', stat)
    end subroutine

    ! The host array must have the device array's type, and the target attribute in the caller.
    subroutine cuw_pair(host, device, stat)
        type(*), intent(in), target :: host(..)
        type(cuw_array), intent(in) :: device
        integer, intent(out), optional :: stat
        type(cuw_array) :: twin
        twin = view(host, device%element)
        if (.not. agree(twin, device, stat)) return
        if (is_contiguous(host)) then
            call finish(pair_at(twin%address, device%address, &
                                twin%count*TYPE_BYTES(twin%element), c_null_ptr), &
                        'cuw_pair failed', stat)
        else
            call finish(CUW_ERROR_BAD_ARGUMENT, 'the host array is not contiguous', stat)
        end if
    end subroutine

    ! A mismatch is a finding unless the caller asks for the result.
    subroutine compare_arrays(a, b, tolerance, result, stat)
        type(cuw_array), intent(in) :: a, b
        type(cuw_tolerance), intent(in), optional :: tolerance
        type(cuw_comparison), intent(out), optional :: result
        integer, intent(out), optional :: stat
        type(compare_options) :: options
        type(compare_result) :: found
        integer :: status, origin
        if (.not. agree(a, b, stat)) return
        if (.not. set_options(options, a, tolerance, stat)) return
        if (.not. present(result)) options%flags = options%flags + EXPECT
        found%size = c_sizeof(found)
        status = compare_values_at(a%address, b%address, a%count, options, found, c_null_ptr)
        origin = merge(1, 0, found%mismatches > 0)
        if (found%max_ulps < 0) found%max_ulps = huge(found%max_ulps) ! unsigned in C
        if (present(result)) result = cuw_comparison(found%mismatches, found%first + origin, &
            found%worst + origin, found%max_absolute, found%max_relative, found%max_ulps)
        call finish(status, 'cuw_compare failed', stat)
    end subroutine

    subroutine cuw_check_leaks(from, to, stat)
        integer(c_int64_t), intent(in) :: from, to
        integer, intent(out), optional :: stat
        call finish(check_leaks_at(from, to, c_null_ptr), 'cuw_check_leaks failed', stat)
    end subroutine

    subroutine cuw_get_stats(stats, space, stat)
        type(cuw_stats), intent(out) :: stats
        integer, intent(in), optional :: space
        integer, intent(out), optional :: stat
        integer(c_int) :: which
        which = ALL_SPACES
        if (present(space)) which = space
        stats%size = c_sizeof(stats)
        call finish(read_stats(which, stats), 'cuw_get_stats failed', stat)
    end subroutine

    ! Fortran has no templates: the wrappers below only name the host array's type, and make the
    ! compiler pack a section that is not contiguous.

    subroutine upload_int8(to, from, stat)
        type(cuw_array), intent(in) :: to
        integer(c_int8_t), intent(in), contiguous, target :: from(..)
        integer, intent(out), optional :: stat
        call copy_arrays(to, view(from, CUW_INT8), stat)
    end subroutine
    subroutine download_int8(to, from, stat)
        integer(c_int8_t), intent(inout), contiguous, target :: to(..)
        type(cuw_array), intent(in) :: from
        integer, intent(out), optional :: stat
        call copy_arrays(view(to, CUW_INT8), from, stat)
    end subroutine
    subroutine compare_int8(a, b, tolerance, result, stat)
        integer(c_int8_t), intent(in), contiguous, target :: a(..)
        type(cuw_array), intent(in) :: b
        type(cuw_tolerance), intent(in), optional :: tolerance
        type(cuw_comparison), intent(out), optional :: result
        integer, intent(out), optional :: stat
        call compare_arrays(view(a, CUW_INT8), b, tolerance, result, stat)
    end subroutine
    subroutine golden_int8(name, values, tolerance, stat)
        character(*), intent(in) :: name
        integer(c_int8_t), intent(in), contiguous, target :: values(..)
        type(cuw_tolerance), intent(in), optional :: tolerance
        integer, intent(out), optional :: stat
        call golden_array(name, view(values, CUW_INT8), tolerance, stat)
    end subroutine

    subroutine upload_int16(to, from, stat)
        type(cuw_array), intent(in) :: to
        integer(c_int16_t), intent(in), contiguous, target :: from(..)
        integer, intent(out), optional :: stat
        call copy_arrays(to, view(from, CUW_INT16), stat)
    end subroutine
    subroutine download_int16(to, from, stat)
        integer(c_int16_t), intent(inout), contiguous, target :: to(..)
        type(cuw_array), intent(in) :: from
        integer, intent(out), optional :: stat
        call copy_arrays(view(to, CUW_INT16), from, stat)
    end subroutine
    subroutine compare_int16(a, b, tolerance, result, stat)
        integer(c_int16_t), intent(in), contiguous, target :: a(..)
        type(cuw_array), intent(in) :: b
        type(cuw_tolerance), intent(in), optional :: tolerance
        type(cuw_comparison), intent(out), optional :: result
        integer, intent(out), optional :: stat
        call compare_arrays(view(a, CUW_INT16), b, tolerance, result, stat)
    end subroutine
    subroutine golden_int16(name, values, tolerance, stat)
        character(*), intent(in) :: name
        integer(c_int16_t), intent(in), contiguous, target :: values(..)
        type(cuw_tolerance), intent(in), optional :: tolerance
        integer, intent(out), optional :: stat
        call golden_array(name, view(values, CUW_INT16), tolerance, stat)
    end subroutine

    subroutine upload_int32(to, from, stat)
        type(cuw_array), intent(in) :: to
        integer(c_int32_t), intent(in), contiguous, target :: from(..)
        integer, intent(out), optional :: stat
        call copy_arrays(to, view(from, CUW_INT32), stat)
    end subroutine
    subroutine download_int32(to, from, stat)
        integer(c_int32_t), intent(inout), contiguous, target :: to(..)
        type(cuw_array), intent(in) :: from
        integer, intent(out), optional :: stat
        call copy_arrays(view(to, CUW_INT32), from, stat)
    end subroutine
    subroutine compare_int32(a, b, tolerance, result, stat)
        integer(c_int32_t), intent(in), contiguous, target :: a(..)
        type(cuw_array), intent(in) :: b
        type(cuw_tolerance), intent(in), optional :: tolerance
        type(cuw_comparison), intent(out), optional :: result
        integer, intent(out), optional :: stat
        call compare_arrays(view(a, CUW_INT32), b, tolerance, result, stat)
    end subroutine
    subroutine golden_int32(name, values, tolerance, stat)
        character(*), intent(in) :: name
        integer(c_int32_t), intent(in), contiguous, target :: values(..)
        type(cuw_tolerance), intent(in), optional :: tolerance
        integer, intent(out), optional :: stat
        call golden_array(name, view(values, CUW_INT32), tolerance, stat)
    end subroutine

    subroutine upload_int64(to, from, stat)
        type(cuw_array), intent(in) :: to
        integer(c_int64_t), intent(in), contiguous, target :: from(..)
        integer, intent(out), optional :: stat
        call copy_arrays(to, view(from, CUW_INT64), stat)
    end subroutine
    subroutine download_int64(to, from, stat)
        integer(c_int64_t), intent(inout), contiguous, target :: to(..)
        type(cuw_array), intent(in) :: from
        integer, intent(out), optional :: stat
        call copy_arrays(view(to, CUW_INT64), from, stat)
    end subroutine
    subroutine compare_int64(a, b, tolerance, result, stat)
        integer(c_int64_t), intent(in), contiguous, target :: a(..)
        type(cuw_array), intent(in) :: b
        type(cuw_tolerance), intent(in), optional :: tolerance
        type(cuw_comparison), intent(out), optional :: result
        integer, intent(out), optional :: stat
        call compare_arrays(view(a, CUW_INT64), b, tolerance, result, stat)
    end subroutine
    subroutine golden_int64(name, values, tolerance, stat)
        character(*), intent(in) :: name
        integer(c_int64_t), intent(in), contiguous, target :: values(..)
        type(cuw_tolerance), intent(in), optional :: tolerance
        integer, intent(out), optional :: stat
        call golden_array(name, view(values, CUW_INT64), tolerance, stat)
    end subroutine

    subroutine upload_float(to, from, stat)
        type(cuw_array), intent(in) :: to
        real(c_float), intent(in), contiguous, target :: from(..)
        integer, intent(out), optional :: stat
        call copy_arrays(to, view(from, CUW_FLOAT), stat)
    end subroutine
    subroutine download_float(to, from, stat)
        real(c_float), intent(inout), contiguous, target :: to(..)
        type(cuw_array), intent(in) :: from
        integer, intent(out), optional :: stat
        call copy_arrays(view(to, CUW_FLOAT), from, stat)
    end subroutine
    subroutine compare_float(a, b, tolerance, result, stat)
        real(c_float), intent(in), contiguous, target :: a(..)
        type(cuw_array), intent(in) :: b
        type(cuw_tolerance), intent(in), optional :: tolerance
        type(cuw_comparison), intent(out), optional :: result
        integer, intent(out), optional :: stat
        call compare_arrays(view(a, CUW_FLOAT), b, tolerance, result, stat)
    end subroutine
    subroutine golden_float(name, values, tolerance, stat)
        character(*), intent(in) :: name
        real(c_float), intent(in), contiguous, target :: values(..)
        type(cuw_tolerance), intent(in), optional :: tolerance
        integer, intent(out), optional :: stat
        call golden_array(name, view(values, CUW_FLOAT), tolerance, stat)
    end subroutine

    subroutine upload_double(to, from, stat)
        type(cuw_array), intent(in) :: to
        real(c_double), intent(in), contiguous, target :: from(..)
        integer, intent(out), optional :: stat
        call copy_arrays(to, view(from, CUW_DOUBLE), stat)
    end subroutine
    subroutine download_double(to, from, stat)
        real(c_double), intent(inout), contiguous, target :: to(..)
        type(cuw_array), intent(in) :: from
        integer, intent(out), optional :: stat
        call copy_arrays(view(to, CUW_DOUBLE), from, stat)
    end subroutine
    subroutine compare_double(a, b, tolerance, result, stat)
        real(c_double), intent(in), contiguous, target :: a(..)
        type(cuw_array), intent(in) :: b
        type(cuw_tolerance), intent(in), optional :: tolerance
        type(cuw_comparison), intent(out), optional :: result
        integer, intent(out), optional :: stat
        call compare_arrays(view(a, CUW_DOUBLE), b, tolerance, result, stat)
    end subroutine
    subroutine golden_double(name, values, tolerance, stat)
        character(*), intent(in) :: name
        real(c_double), intent(in), contiguous, target :: values(..)
        type(cuw_tolerance), intent(in), optional :: tolerance
        integer, intent(out), optional :: stat
        call golden_array(name, view(values, CUW_DOUBLE), tolerance, stat)
    end subroutine

    subroutine upload_complex_float(to, from, stat)
        type(cuw_array), intent(in) :: to
        complex(c_float_complex), intent(in), contiguous, target :: from(..)
        integer, intent(out), optional :: stat
        call copy_arrays(to, view(from, CUW_COMPLEX_FLOAT), stat)
    end subroutine
    subroutine download_complex_float(to, from, stat)
        complex(c_float_complex), intent(inout), contiguous, target :: to(..)
        type(cuw_array), intent(in) :: from
        integer, intent(out), optional :: stat
        call copy_arrays(view(to, CUW_COMPLEX_FLOAT), from, stat)
    end subroutine
    subroutine compare_complex_float(a, b, tolerance, result, stat)
        complex(c_float_complex), intent(in), contiguous, target :: a(..)
        type(cuw_array), intent(in) :: b
        type(cuw_tolerance), intent(in), optional :: tolerance
        type(cuw_comparison), intent(out), optional :: result
        integer, intent(out), optional :: stat
        call compare_arrays(view(a, CUW_COMPLEX_FLOAT), b, tolerance, result, stat)
    end subroutine
    subroutine golden_complex_float(name, values, tolerance, stat)
        character(*), intent(in) :: name
        complex(c_float_complex), intent(in), contiguous, target :: values(..)
        type(cuw_tolerance), intent(in), optional :: tolerance
        integer, intent(out), optional :: stat
        call golden_array(name, view(values, CUW_COMPLEX_FLOAT), tolerance, stat)
    end subroutine

    subroutine upload_complex_double(to, from, stat)
        type(cuw_array), intent(in) :: to
        complex(c_double_complex), intent(in), contiguous, target :: from(..)
        integer, intent(out), optional :: stat
        call copy_arrays(to, view(from, CUW_COMPLEX_DOUBLE), stat)
    end subroutine
    subroutine download_complex_double(to, from, stat)
        complex(c_double_complex), intent(inout), contiguous, target :: to(..)
        type(cuw_array), intent(in) :: from
        integer, intent(out), optional :: stat
        call copy_arrays(view(to, CUW_COMPLEX_DOUBLE), from, stat)
    end subroutine
    subroutine compare_complex_double(a, b, tolerance, result, stat)
        complex(c_double_complex), intent(in), contiguous, target :: a(..)
        type(cuw_array), intent(in) :: b
        type(cuw_tolerance), intent(in), optional :: tolerance
        type(cuw_comparison), intent(out), optional :: result
        integer, intent(out), optional :: stat
        call compare_arrays(view(a, CUW_COMPLEX_DOUBLE), b, tolerance, result, stat)
    end subroutine
    subroutine golden_complex_double(name, values, tolerance, stat)
        character(*), intent(in) :: name
        complex(c_double_complex), intent(in), contiguous, target :: values(..)
        type(cuw_tolerance), intent(in), optional :: tolerance
        integer, intent(out), optional :: stat
        call golden_array(name, view(values, CUW_COMPLEX_DOUBLE), tolerance, stat)
    end subroutine
end module
