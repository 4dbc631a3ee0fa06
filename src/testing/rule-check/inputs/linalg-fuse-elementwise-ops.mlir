// linalg-repeated-result
func.func @f(%x: tensor<3xi8>) -> (tensor<3xi8>, tensor<3xi8>) {
  %e = tensor.empty() : tensor<3xi8>
  %r:2 = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]} ins(%x : tensor<3xi8>) outs(%e, %e : tensor<3xi8>, tensor<3xi8>) {
  ^bb0(%a: i8, %o: i8, %p: i8):
    %s = arith.muli %a, %a : i8
    linalg.yield %s, %s : i8, i8
  } -> (tensor<3xi8>, tensor<3xi8>)
  return %r#0, %r#1 : tensor<3xi8>, tensor<3xi8>
}
