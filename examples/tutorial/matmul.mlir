func.func @main(%a: tensor<8x16xf32>, %b: tensor<16x8xf32>) -> tensor<8x8xf32> {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<8x8xf32>
  %start = linalg.fill ins(%zero : f32) outs(%empty : tensor<8x8xf32>) -> tensor<8x8xf32>
  %product = linalg.matmul ins(%a, %b : tensor<8x16xf32>, tensor<16x8xf32>)
    outs(%start : tensor<8x8xf32>) -> tensor<8x8xf32>
  return %product : tensor<8x8xf32>
}

!op = !transform.any_op
module attributes {transform.with_named_sequence} {
  // Tiles of 2 by 4 results, each filled where it is needed, and then summed 4 steps at a time.
  transform.named_sequence @tile(%root: !op {transform.readonly}) {
    %matmul = transform.structured.match ops{["linalg.matmul"]} in %root : (!op) -> !op
    %tile, %rows, %columns = transform.structured.fuse %matmul tile_sizes [2, 4] : (!op) -> (!op, !op, !op)
    %step, %depth = transform.structured.tile_using_for %tile tile_sizes [0, 0, 4] : (!op) -> (!op, !op)
    %main = transform.structured.match ops{["func.func"]} in %root : (!op) -> !op
    transform.apply_patterns to %main { transform.apply_patterns.canonicalization } {apply_cse} : !op
    transform.yield
  }

  // Each tile becomes a vector, which stays in registers while it is summed.
  transform.named_sequence @vectorize(%root: !op {transform.readonly}) {
    transform.include @tile failures(propagate) (%root) : (!op) -> ()
    %main = transform.structured.match ops{["func.func"]} in %root : (!op) -> !op
    %vectorized = transform.structured.vectorize_children_and_apply_patterns %main : (!op) -> !op
    %loops = transform.structured.match ops{["scf.for"]} in %vectorized : (!op) -> !op
    transform.loop.hoist_loop_invariant_subsets %loops : !op
    transform.apply_patterns to %vectorized { transform.apply_patterns.canonicalization } {apply_cse} : !op
    transform.yield
  }

  // The product of two vectors becomes fused multiply-adds of rows.
  transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
    transform.include @vectorize failures(propagate) (%root) : (!op) -> ()
    %main = transform.structured.match ops{["func.func"]} in %root : (!op) -> !op
    transform.apply_patterns to %main {
      transform.apply_patterns.vector.lower_contraction lowering_strategy = outerproduct
      transform.apply_patterns.vector.lower_outerproduct
    } : !op
    transform.yield
  }
}
