# find_package(cuwarden): the targets cuwarden::cuwarden and cuwarden::command, the variable
# cuwarden_FORTRAN_SOURCE, and the function cuwarden_add_test.

# The real path, because /lib is often a link to /usr/lib.
get_filename_component(_cuwarden_prefix "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
get_filename_component(_cuwarden_prefix "${_cuwarden_prefix}/../../.." ABSOLUTE)
set(cuwarden_FORTRAN_SOURCE "${_cuwarden_prefix}/include/cuwarden/cuwarden.f90")

if(NOT TARGET cuwarden::cuwarden)
  add_library(cuwarden::cuwarden SHARED IMPORTED)
  set_target_properties(cuwarden::cuwarden PROPERTIES
    IMPORTED_LOCATION "${_cuwarden_prefix}/lib/libcuwarden.so.0"
    IMPORTED_SONAME libcuwarden.so.0
    INTERFACE_INCLUDE_DIRECTORIES "${_cuwarden_prefix}/include")
  add_executable(cuwarden::command IMPORTED)
  set_target_properties(cuwarden::command PROPERTIES
    IMPORTED_LOCATION "${_cuwarden_prefix}/bin/cuwarden")
endif()
unset(_cuwarden_prefix)

# cuwarden_add_test(NAME name [CPU|DRY] [OPTIONS flag...] COMMAND target-or-program [argument...])
# With neither CPU nor DRY the test uses the GPU; under `cuwarden run -- ctest`, that run's mode.
function(cuwarden_add_test)
  cmake_parse_arguments(PARSE_ARGV 0 test "CPU;DRY" "NAME" "OPTIONS;COMMAND")
  if(NOT DEFINED test_NAME OR NOT DEFINED test_COMMAND OR DEFINED test_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR
      "usage: cuwarden_add_test(NAME name [CPU|DRY] [OPTIONS flag...] COMMAND program [argument...])")
  endif()
  # Not list(POP_FRONT), which would split an argument that holds a semicolon.
  list(GET test_COMMAND 0 program)
  string(LENGTH "${program}" length)
  string(SUBSTRING "${test_COMMAND}" ${length} -1 arguments)
  if(TARGET "${program}")
    set(program "$<TARGET_FILE:${program}>")
  endif()
  set(mode "")
  if(test_CPU)
    list(APPEND mode --cpu)
  endif()
  if(test_DRY)
    list(APPEND mode --dry)
  endif()
  add_test(NAME "${test_NAME}"
    COMMAND cuwarden::command run ${mode} ${test_OPTIONS} -- "${program}" ${arguments})
endfunction()
