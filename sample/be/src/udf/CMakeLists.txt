add_library(ImpalaUdf udf.cc)
