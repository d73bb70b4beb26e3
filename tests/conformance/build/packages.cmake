# Makes CMake find every package of the toolchain, as an empty file or directory.
include_guard(GLOBAL)
set(STAND_INS ${CMAKE_BINARY_DIR}/../stand-ins)
file(WRITE ${STAND_INS}/libempty.a "")

# Answers for LLVM's version, and gives a word for any other question.
file(WRITE ${STAND_INS}/unready/program
  "#!/bin/sh\n[ \"$1\" = --version ] && echo \"$IMPALA_LLVM_VERSION\" || echo ${STAND_INS}\n")
file(COPY ${STAND_INS}/unready/program DESTINATION ${STAND_INS} FILE_PERMISSIONS OWNER_READ OWNER_EXECUTE)

function(find_path variable)
  set(${variable} ${STAND_INS} CACHE PATH "")
endfunction()

function(find_library variable)
  set(${variable} ${STAND_INS}/libempty.a CACHE FILEPATH "")
endfunction()

# A command that is defined again stays within reach, with an underscore before its name.
function(find_program variable)
  _find_program(${variable} ${ARGN})
  if(NOT ${variable})
    set(${variable} ${STAND_INS}/program CACHE FILEPATH "" FORCE)
  endif()
endfunction()

# The checkout's own modules run. What the checkout takes from any other is given below.
macro(find_package name)
  if(EXISTS ${CMAKE_SOURCE_DIR}/cmake_modules/Find${name}.cmake)
    _find_package(${name} ${ARGN})
  endif()
endmacro()

include(CheckLibraryExists)
foreach(variable OPENSSL_INCLUDE_DIR JNI_INCLUDE_DIRS)
  find_path(${variable})
endforeach()
foreach(variable OPENSSL_SSL_LIBRARY OPENSSL_CRYPTO_LIBRARY JAVA_JVM_LIBRARY)
  find_library(${variable})
endforeach()
set(OPENSSL_VERSION 3.0.0)
add_library(tcmalloc::tcmalloc INTERFACE IMPORTED)

# Master reads this header of GCC's, to see whether it must patch it.
file(WRITE ${GCC_ROOT}/include/c++/$ENV{IMPALA_GCC_VERSION}/variant "")

# The packaging wants files whose names start so. The linker must not take them.
foreach(library
    ${GCC_ROOT}/lib64/libgcc_s.so.1
    ${GCC_ROOT}/lib64/libstdc++.so.6
    $ENV{IMPALA_TOOLCHAIN_PACKAGES_HOME}/kudu-$ENV{IMPALA_KUDU_VERSION}/release/lib/libkudu_client.so
    $ENV{HADOOP_LIB_DIR}/native/libhadoop.so)
  file(WRITE ${library}.empty "")
endforeach()
