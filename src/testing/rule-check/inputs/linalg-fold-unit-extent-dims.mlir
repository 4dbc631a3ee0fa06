// linalg-init-to-input
func.func @f(%x: tensor<3xi8>, %y: tensor<3xi8>) -> tensor<3xi8> {
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]} ins(%x : tensor<3xi8>) outs(%y : tensor<3xi8>) {
  ^bb0(%a: i8, %o: i8):
    %s = arith.subi %a, %o : i8
    linalg.yield %s : i8
  } -> tensor<3xi8>
  return %r : tensor<3xi8>
}

// insert-slice-drop-unit-dims
func.func @f(%x: tensor<1x2xi8>, %t: tensor<3x4xi8>) -> tensor<3x4xi8> {
  %r = tensor.insert_slice %x into %t[1, 1] [1, 2] [1, 2] : tensor<1x2xi8> into tensor<3x4xi8>
  return %r : tensor<3x4xi8>
}

// part-of-empty
func.func @f(%n: index) -> tensor<?xi8> {
  %e = tensor.empty(%n) : tensor<?x2xi8>
  %r = tensor.collapse_shape %e [[0, 1]] : tensor<?x2xi8> into tensor<?xi8>
  return %r : tensor<?xi8>
}
