// The library that -udf_devel_package packs.
#pragma once

namespace sample {

unsigned Crc32(const char* data, unsigned long size);

}  // namespace sample
