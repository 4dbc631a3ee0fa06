// Adds %step to %total once for each item.
func.func @tally(%items: tensor<?xi32>, %step: i32, %total: tensor<i32>) -> tensor<i32> {
  %sum = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> ()>], iterator_types = ["reduction"]}
      ins(%items : tensor<?xi32>) outs(%total : tensor<i32>) {
  ^bb0(%item: i32, %so_far: i32):
    %next = arith.addi %so_far, %step : i32
    linalg.yield %next : i32
  } -> tensor<i32>
  return %sum : tensor<i32>
}
