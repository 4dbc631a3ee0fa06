// The pass broken-division has a fault on purpose: (x * c) / c -> x.
// The IR stays valid, but the product can wrap. "Verify values" finds
// an input that shows it, and then the one rewrite that is to blame.
// Give the product overflow<nsw>, and the rewrite is right.
func.func @rescale(%x: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %thousand = arith.constant 1000 : i32
  %same = arith.addi %x, %zero : i32
  %scaled = arith.muli %same, %thousand : i32
  %back = arith.divsi %scaled, %thousand : i32
  %one = arith.constant 1 : i32
  %result = arith.muli %back, %one : i32
  return %result : i32
}
