#pragma once

#include <string_view>

namespace sample {

// A Parquet file starts and ends with these four bytes.
inline bool HasParquetMagic(std::string_view file) {
  const std::string_view magic = "PAR1";
  return file.size() >= 8 && file.substr(0, 4) == magic && file.substr(file.size() - 4) == magic;
}

}  // namespace sample
