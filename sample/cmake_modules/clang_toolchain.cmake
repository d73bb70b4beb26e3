# GCC has every sanitizer that the sample uses, which saves installing Clang.
include(${CMAKE_CURRENT_LIST_DIR}/toolchain.cmake)
