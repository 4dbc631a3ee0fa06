// The pass broken-extent has a fault on purpose, which MLIR 22 shares:
// it builds a tensor.dim of whatever had its shape taken, even a memref.
// Each op that a rule builds is verified at once, so the rule is named.
// With the pipeline "canonicalize", only the tensor gets a tensor.dim.
func.func @of_tensor(%t: tensor<?x?xf32>, %i: index) -> index {
  %shape = shape.shape_of %t : tensor<?x?xf32> -> tensor<2xindex>
  %size = tensor.extract %shape[%i] : tensor<2xindex>
  return %size : index
}

func.func @of_memref(%m: memref<?x?xf32>, %i: index) -> index {
  %shape = shape.shape_of %m : memref<?x?xf32> -> tensor<2xindex>
  %size = tensor.extract %shape[%i] : tensor<2xindex>
  return %size : index
}
