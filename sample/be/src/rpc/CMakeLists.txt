add_library(Rpc http.cc socket.cc thrift.cc)
target_link_libraries(Rpc Common Threads::Threads)

ADD_UNIFIED_BE_TEST(thrift-test ThriftTest.*)
