// launch.ts runs `opt` and `compile` on this once, and keeps the bytecode of the functions that they take.
#same = affine_map<(i) -> (i)>
func.func @f(%x: tensor<?xf32>, %m: memref<4xf32>, %a: i32) -> (tensor<?xf32>, i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %two = arith.constant 2 : i32
  %half = arith.constant 0.5 : f32
  %n = tensor.dim %x, %c0 : tensor<?xf32>
  %four = arith.addi %two, %two : i32
  %b = arith.muli %four, %a : i32
  %c = arith.muli %a, %four : i32
  %d = arith.subi %b, %c : i32
  %e = arith.andi %b, %a : i32
  %total = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %d) -> i32 {
    memref.store %half, %m[%i] : memref<4xf32>
    %next = arith.xori %sum, %e : i32
    scf.yield %next : i32
  }
  %y = linalg.generic {indexing_maps = [#same], iterator_types = ["parallel"]} outs(%x : tensor<?xf32>) {
  ^bb0(%v: f32):
    %w = arith.mulf %v, %half : f32
    linalg.yield %w : f32
  } -> tensor<?xf32>
  return %y, %total : tensor<?xf32>, i32
}

func.func @layer(%x: tensor<?x4xf32>) -> tensor<?x4xf32> {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %w = arith.constant dense<[[1.0, 2.0, 3.0, 4.0], [5.0, 6.0, 7.0, 8.0], [4.0, 3.0, 2.0, 1.0], [8.0, 7.0, 6.0, 5.0]]> : tensor<4x4xf32>
  %rows = tensor.dim %x, %c0 : tensor<?x4xf32>
  %empty = tensor.empty(%rows) : tensor<?x4xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<?x4xf32>) -> tensor<?x4xf32>
  %sums = linalg.matmul ins(%x, %w : tensor<?x4xf32>, tensor<4x4xf32>) outs(%zeros : tensor<?x4xf32>) -> tensor<?x4xf32>
  %y = linalg.softmax dimension(1) ins(%sums : tensor<?x4xf32>) outs(%empty : tensor<?x4xf32>) -> tensor<?x4xf32>
  return %y : tensor<?x4xf32>
}
