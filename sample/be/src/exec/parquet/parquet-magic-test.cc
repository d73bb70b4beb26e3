#include "exec/parquet/parquet-magic.h"

#include <gtest/gtest.h>

namespace sample {

TEST(ParquetMagicTest, NeedsBothEnds) {
  EXPECT_TRUE(HasParquetMagic("PAR1 rows PAR1"));
  EXPECT_FALSE(HasParquetMagic("PAR1 rows"));
}

}  // namespace sample
