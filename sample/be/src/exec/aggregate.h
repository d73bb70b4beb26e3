// Aggregate functions over the rows of a table.
#pragma once

#include "common/text.h"

namespace sample {

// The sum of one column of comma-separated rows.
long Sum(const Strings& rows, size_t column);
// A checksum that does not depend on the order of the rows.
unsigned Checksum(const Strings& rows);

}  // namespace sample
