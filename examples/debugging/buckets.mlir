// Adds up the buckets of some keys. A bucket is the low byte of a hash.
func.func private @hash(%key: index) -> index {
  %prime = arith.constant 31 : index
  %three = arith.constant 3 : index
  %scaled = arith.muli %key, %prime : index
  %shifted = arith.shrui %key, %three : index
  %mixed = arith.xori %scaled, %shifted : index
  return %mixed : index
}

func.func @bucket_sum(%keys: tensor<4xindex>) -> index {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %count = tensor.dim %keys, %zero : tensor<4xindex>
  %sum = scf.for %i = %zero to %count step %one iter_args(%so_far = %zero) -> index {
    %key = tensor.extract %keys[%i] : tensor<4xindex>
    %hash = func.call @hash(%key) : (index) -> index
    %byte = arith.index_castui %hash : index to i8
    %bucket = arith.index_castui %byte : i8 to index
    %next = arith.addi %so_far, %bucket : index
    scf.yield %next : index
  }
  return %sum : index
}
