#include "rpc/thrift.h"

#include <gtest/gtest.h>

namespace sample {

TEST(ThriftTest, StructRoundTrips) {
  std::string bytes = Encode(Struct({Field(7, Struct({Field(2, String("here"))}))}));
  EXPECT_EQ(Decode(Value::STRUCT, bytes)[7][2].bytes, "here");
  EXPECT_EQ(bytes, "");
}

TEST(ThriftTest, ShortInputThrows) {
  std::string bytes = Encode(String("here")).substr(0, 6);
  EXPECT_THROW(Decode(Value::STRING, bytes), std::out_of_range);
}

}  // namespace sample
