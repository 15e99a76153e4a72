# A user's project, which knows cuwarden only as an installed package.
cmake_minimum_required(VERSION 3.18)
project(user C)
find_package(cuwarden ${WANTED_VERSION} REQUIRED)
enable_testing()

add_executable(linked linked.c)
target_link_libraries(linked PRIVATE cuwarden::cuwarden)

if(CMAKE_CUDA_COMPILER)
  set(CMAKE_CUDA_RUNTIME_LIBRARY Shared)
  enable_language(CUDA)
  add_executable(unmodified unmodified.cu)
  cuwarden_add_test(NAME clean DRY COMMAND unmodified "free;all")
  cuwarden_add_test(NAME leaky DRY COMMAND unmodified)
  cuwarden_add_test(NAME excused DRY OPTIONS --leaks=0 COMMAND unmodified)
  cuwarden_add_test(NAME on-cpu CPU COMMAND unmodified "free;all")
  cuwarden_add_test(NAME on-gpu COMMAND printenv CUWARDEN_OPTIONS)
endif()
