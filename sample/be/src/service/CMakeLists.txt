add_library(Service catalog.cc flags.cc query.cc)
target_link_libraries(Service Exec Rpc)
add_dependencies(Service gen-deps)

add_executable(impalad daemon-main.cc)
target_link_libraries(impalad Service)

# One program is all three daemons, and goes by the name that it was started under.
foreach(daemon statestored catalogd)
  set(link ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${daemon})
  add_custom_target(${daemon} ALL ${CMAKE_COMMAND} -E create_symlink impalad ${link} DEPENDS impalad)
endforeach()

if(NOT BUILD_WITH_NO_TESTS)
  add_executable(unifiedbetests ../exec/parquet/parquet-magic-test.cc ../rpc/thrift-test.cc)
  target_link_libraries(unifiedbetests Rpc GTest::GTest GTest::Main)
endif()
