// impalad's work: queries, which find a table through catalogd and read it from HDFS.
#pragma once

#include "common/text.h"

namespace sample {

// Runs one of these, or passes the statement to catalogd, and returns a line a row:
//   select version()
//   select * | count(*) | checksum(*) | sum(COLUMN) from DB.TABLE
Strings RunQuery(const std::string& sql);

}  // namespace sample
