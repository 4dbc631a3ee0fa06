// softmax(relu(x * w + bias)), for any number of rows.
#rows = affine_map<(i, j) -> (i, j)>
#columns = affine_map<(i, j) -> (j)>

func.func @classify(%x: tensor<?x64xf32>, %w: tensor<64x4xf32>)
    -> tensor<?x4xf32> {
  %zero = arith.constant 0.0 : f32
  %one = arith.constant 1.0 : f32
  %bias = arith.constant dense<[0.5, -1.0, 0.0, 2.0]> : tensor<4xf32>

  // The pipeline has some tidying to do here.
  %c1 = arith.constant 1 : index
  %first = arith.subi %c1, %c1 : index
  %n = tensor.dim %x, %first : tensor<?x64xf32>
  %again = tensor.dim %x, %first : tensor<?x64xf32>
  %empty = tensor.empty(%n) : tensor<?x4xf32>
  %spare = tensor.empty(%again) : tensor<?x4xf32>

  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<?x4xf32>)
    -> tensor<?x4xf32>
  %product = linalg.matmul
    ins(%x, %w : tensor<?x64xf32>, tensor<64x4xf32>)
    outs(%zeros : tensor<?x4xf32>) -> tensor<?x4xf32>
  %relu = linalg.generic {
    indexing_maps = [#rows, #columns, #rows],
    iterator_types = ["parallel", "parallel"]
  } ins(%product, %bias : tensor<?x4xf32>, tensor<4xf32>)
    outs(%spare : tensor<?x4xf32>) {
  ^bb0(%p: f32, %b: f32, %out: f32):
    %scaled = arith.mulf %p, %one : f32
    %sum = arith.addf %scaled, %b : f32
    %max = arith.maximumf %sum, %zero : f32
    linalg.yield %max : f32
  } -> tensor<?x4xf32>
  %scores = linalg.softmax dimension(1) ins(%relu : tensor<?x4xf32>)
    outs(%empty : tensor<?x4xf32>) -> tensor<?x4xf32>
  return %scores : tensor<?x4xf32>
}
