// MLIR 22 turns this into a tensor.dim of a memref, which is invalid.
// Here each op that a rule builds is verified as it is built.
func.func @of_memref(%m: memref<?x?xf32>, %i: index) -> index {
  %shape = shape.shape_of %m : memref<?x?xf32> -> tensor<2xindex>
  %size = tensor.extract %shape[%i] : tensor<2xindex>
  return %size : index
}

// For a tensor, tensor.dim is right.
func.func @of_tensor(%t: tensor<?x?xf32>, %i: index) -> index {
  %shape = shape.shape_of %t : tensor<?x?xf32> -> tensor<2xindex>
  %size = tensor.extract %shape[%i] : tensor<2xindex>
  return %size : index
}
