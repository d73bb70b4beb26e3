# Each file gives a header, and Python code for the shell that no rule names.
foreach(name Metrics MetricDefs)
  set(header ${GENERATED_DIR}/gen-cpp/${name}_constants.h)
  add_custom_command(
    OUTPUT ${header}
    COMMAND ./compile.sh ${name}.thrift ${GENERATED_DIR}/gen-cpp ${CMAKE_SOURCE_DIR}/shell
    DEPENDS ${name}.thrift)
  list(APPEND headers ${header})
endforeach()
add_custom_target(thrift-deps DEPENDS ${headers})
