namespace py impala_thrift_gen.Metrics

const i32 COUNTER = 1
const i32 GAUGE = 2
