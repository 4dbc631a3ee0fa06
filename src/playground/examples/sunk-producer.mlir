// What a bad fusion leaves: %count has sunk below its first user.
// Move its line up by three, and the error goes.
func.func @pad(%past: tensor<i64>, %fresh: tensor<i64>)
    -> (tensor<?xi64>, tensor<i64>) {
  %scalar = tensor.extract %count[] : tensor<i64>
  %size = arith.index_cast %scalar : i64 to index
  %mask = tensor.splat %scalar[%size] : tensor<?xi64>
  %count = arith.addi %past, %fresh : tensor<i64>
  %area = arith.muli %count, %count : tensor<i64>
  return %mask, %area : tensor<?xi64>, tensor<i64>
}
