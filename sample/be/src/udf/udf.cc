#include "udf/udf.h"

#include <tinycrc.h>

unsigned sample::Crc32(const char* data, unsigned long size) { return tinycrc::Crc32(data, size); }
