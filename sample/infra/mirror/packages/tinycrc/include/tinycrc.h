// CRC-32, as gzip computes it, a bit at a time.
#pragma once

#include <cstddef>
#include <cstdint>

namespace tinycrc {

inline uint32_t Crc32(const char* data, size_t size) {
  uint32_t crc = 0xffffffff;
  for (size_t i = 0; i < size; ++i) {
    crc ^= static_cast<unsigned char>(data[i]);
    for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ (crc & 1 ? 0xedb88320 : 0);
  }
  return ~crc;
}

}  // namespace tinycrc
