# Impala's toolchain brings its own compiler. The sample uses the system's.
set(CMAKE_CXX_COMPILER g++)
