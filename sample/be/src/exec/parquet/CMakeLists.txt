if(BUILD_WITH_NO_TESTS)
  return()
endif()

# An end-to-end test runs this, but notests_all_targets does not build it.
add_executable(parquet-reader parquet-reader.cc)

ADD_UNIFIED_BE_TEST(parquet-magic-test ParquetMagicTest.*)
