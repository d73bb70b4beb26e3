#include "exec/aggregate.h"

#include <gtest/gtest.h>

namespace sample {

TEST(AggregateTest, SumsOneColumn) { EXPECT_EQ(Sum({"a,1", "b,20", "c,-3"}, 1), 18); }

TEST(AggregateTest, ChecksumIsCrc32) { EXPECT_EQ(Checksum({"123456789"}), 0xcbf43926); }

}  // namespace sample
