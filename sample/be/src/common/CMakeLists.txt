if(NOT EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/version.cc)
  execute_process(COMMAND ${CMAKE_SOURCE_DIR}/bin/gen_build_version.py)
endif()
add_library(Common text.cc version.cc)
