// tensor.insert.fold
func.func @f(%i: index) -> tensor<3xi8> {
  %c = arith.constant 4 : i8
  %t = arith.constant dense<4> : tensor<3xi8>
  %r = tensor.insert %c into %t[%i] : tensor<3xi8>
  return %r : tensor<3xi8>
}

// tensor.pad.fold
func.func @f(%t: tensor<3xi8>, %x: i8) -> tensor<3xi8> {
  %r = tensor.pad %t low[0] high[0] {
  ^bb0(%i: index):
    tensor.yield %x : i8
  } : tensor<3xi8> to tensor<3xi8>
  return %r : tensor<3xi8>
}

// linalg.unpack.fold
func.func @f(%t: tensor<4xi8>) -> tensor<4xi8> {
  %c = arith.constant dense<7> : tensor<2x2xi8>
  %r = linalg.unpack %c inner_dims_pos = [0] inner_tiles = [2] into %t : tensor<2x2xi8> -> tensor<4xi8>
  return %r : tensor<4xi8>
}

// pack-share-untiled-sizes
func.func @f(%x: tensor<3x4xi8>, %t: tensor<?x2x2xi8>) -> tensor<?x2x2xi8> {
  %r = linalg.pack %x inner_dims_pos = [1] inner_tiles = [2] into %t : tensor<3x4xi8> -> tensor<?x2x2xi8>
  return %r : tensor<?x2x2xi8>
}

// dim-of-forall
func.func @f(%t: tensor<?xi8>, %x: tensor<1xi8>) -> index {
  %zero = arith.constant 0 : index
  %l = scf.forall (%i) in (2) shared_outs(%o = %t) -> tensor<?xi8> {
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %x into %o[%i] [1] [1] : tensor<1xi8> into tensor<?xi8>
    }
  }
  %r = tensor.dim %l, %zero : tensor<?xi8>
  return %r : index
}

// drop-idle-forall
func.func @f(%t: tensor<?xi8>, %x: tensor<1xi8>) -> tensor<?xi8> {
  %l = scf.forall (%i) in (0) shared_outs(%o = %t) -> tensor<?xi8> {
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %x into %o[%i] [1] [1] : tensor<1xi8> into tensor<?xi8>
    }
  }
  return %l : tensor<?xi8>
}

// fix-unit-induction-vars
func.func @f(%t: tensor<?xi8>, %x: tensor<1xi8>) -> tensor<?xi8> {
  %l = scf.forall (%i) = (1) to (2) step (3) shared_outs(%o = %t) -> tensor<?xi8> {
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %x into %o[%i] [1] [1] : tensor<1xi8> into tensor<?xi8>
    }
  } {mapping = [#test.thread]}
  return %l : tensor<?xi8>
}

// dim-of-tensor-reshape
func.func @f(%t: tensor<0xi8>, %s: tensor<2xi32>) -> index {
  %one = arith.constant 1 : index
  %v = tensor.reshape %t(%s) : (tensor<0xi8>, tensor<2xi32>) -> tensor<?x?xi8>
  %r = tensor.dim %v, %one : tensor<?x?xi8>
  return %r : index
}
