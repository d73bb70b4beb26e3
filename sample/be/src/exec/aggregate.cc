#include "exec/aggregate.h"

#include "udf/udf.h"

namespace sample {

long Sum(const Strings& rows, size_t column) {
  std::vector<long> values(rows.size());
  for (size_t i = 0; i < rows.size(); ++i) values[i] = std::stol(Split(rows[i], ',').at(column));
#ifdef PLANT_BUG
  // Neither bug changes the result, so only a sanitizer notices: a read past the end of the
  // heap block for ASAN, and a signed overflow for UBSAN.
  volatile long past_the_end = values.data()[values.size()];
  volatile int largest = __INT_MAX__;
  past_the_end = largest + 1;
  static_cast<void>(past_the_end);
#endif
  long sum = 0;
  for (long value : values) sum += value;
  return sum;
}

unsigned Checksum(const Strings& rows) {
  unsigned checksum = 0;
  for (const auto& row : rows) checksum += Crc32(row.data(), row.size());
  return checksum;
}

}  // namespace sample
