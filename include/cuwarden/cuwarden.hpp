/* The C++17 API, built on the C API: classes that own memory, and typed copies and comparisons. A
 * failure throws cuw::error. Names in cuw::detail are not part of the API. */
#ifndef CUWARDEN_HPP
#define CUWARDEN_HPP

#include "error.hpp"
#include "memory.hpp"
#include "ranges.hpp"

#endif
