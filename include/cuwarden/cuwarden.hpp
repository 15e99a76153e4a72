/* The C++17 API: owners of memory, and typed copies and comparisons, over the C API.
 * A failure throws cuw::error. Names in cuw::detail are no part of the API. */
#ifndef CUWARDEN_HPP
#define CUWARDEN_HPP

#include "error.hpp"
#include "memory.hpp"
#include "ranges.hpp"

#endif
