add_library(Exec aggregate.cc)
target_link_libraries(Exec Common ImpalaUdf)
if("$ENV{SAMPLE_PLANT_BUG}" STREQUAL "true")
  target_compile_definitions(Exec PRIVATE PLANT_BUG)
endif()

ADD_BE_TEST(aggregate-test)

add_subdirectory(parquet)
