// Exits with 0 if its argument is shaped like the content of a Parquet file.

#include "exec/parquet/parquet-magic.h"

int main(int argc, char** argv) { return argc == 2 && sample::HasParquetMagic(argv[1]) ? 0 : 1; }
