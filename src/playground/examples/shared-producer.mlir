// The pass broken-fusion has a fault on purpose: it sinks %count into its
// later user, and leaves the earlier one without it. The rule is named.
// Tessera's own fusion follows every dependency: see the Run tab.
func.func @pad(%past: tensor<i64>, %fresh: tensor<i64>)
    -> (tensor<?xi64>, tensor<i64>) {
  %count = arith.addi %past, %fresh : tensor<i64>
  %scalar = tensor.extract %count[] : tensor<i64>
  %size = arith.index_cast %scalar : i64 to index
  %mask = tensor.splat %scalar[%size] : tensor<?xi64>
  %area = arith.muli %count, %count : tensor<i64>
  return %mask, %area : tensor<?xi64>, tensor<i64>
}
