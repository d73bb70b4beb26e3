add_library(Rpc http.cc socket.cc thrift.cc)
target_link_libraries(Rpc Common Threads::Threads)

ADD_UNIFIED_BE_TEST(thrift-test ThriftTest.*)

# A test with neither a source nor a target of its name. Like Impala's, it starts through a wrapper.
if(NOT BUILD_WITH_NO_TESTS)
  add_test(NAME shuffled-thrift-test
    COMMAND env ${BUILD_OUTPUT_ROOT_DIRECTORY}/service/unifiedbetests --gtest_shuffle --gtest_filter=ThriftTest.*)
endif()
