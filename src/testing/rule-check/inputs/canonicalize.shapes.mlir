// shape.any.fold
func.func @f(%x: tensor<?x3xi8>) -> tensor<2xindex> {
  %s = shape.const_shape [2, 3] : tensor<2xindex>
  %t = shape.shape_of %x : tensor<?x3xi8> -> tensor<2xindex>
  %r = shape.any %t, %s : tensor<2xindex>, tensor<2xindex> -> tensor<2xindex>
  return %r : tensor<2xindex>
}

// shape.assuming_all.fold
func.func @f() -> !shape.witness {
  %w = shape.const_witness true
  %r = shape.assuming_all %w, %w
  return %r : !shape.witness
}

// shape.get_extent.fold, shape.rank.fold
func.func @f() -> (index, index) {
  %s = shape.const_shape [2, 3] : tensor<2xindex>
  %c = arith.constant 1 : index
  %r = shape.get_extent %s, %c : tensor<2xindex>, index -> index
  %n = shape.rank %s : tensor<2xindex> -> index
  return %r, %n : index, index
}

// shape.split_at.fold
func.func @f() -> (!shape.shape, !shape.shape) {
  %s = shape.const_shape [2, 3] : tensor<2xindex>
  %c = arith.constant -1 : index
  %r, %t = "shape.split_at"(%s, %c) : (tensor<2xindex>, index) -> (!shape.shape, !shape.shape)
  return %r, %t : !shape.shape, !shape.shape
}

// shape.to_extent_tensor.fold
func.func @f() -> tensor<2xindex> {
  %s = shape.const_shape [2, 3] : !shape.shape
  %r = shape.to_extent_tensor %s : !shape.shape -> tensor<2xindex>
  return %r : tensor<2xindex>
}

// size-through-index
func.func @f(%x: !shape.size) -> !shape.size {
  %i = shape.size_to_index %x : !shape.size
  %r = shape.index_to_size %i
  return %r : !shape.size
}
