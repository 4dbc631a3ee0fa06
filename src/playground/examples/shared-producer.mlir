// %count has two users, and one reads it as a scalar. A fusion that
// sinks %count into the later user leaves the earlier one without it.
// Here fusion follows every dependency, so this compiles and runs.
func.func @pad(%past: tensor<i64>, %fresh: tensor<i64>)
    -> (tensor<?xi64>, tensor<i64>) {
  %count = arith.addi %past, %fresh : tensor<i64>
  %scalar = tensor.extract %count[] : tensor<i64>
  %size = arith.index_cast %scalar : i64 to index
  %mask = tensor.splat %scalar[%size] : tensor<?xi64>
  %area = arith.muli %count, %count : tensor<i64>
  return %mask, %area : tensor<?xi64>, tensor<i64>
}
