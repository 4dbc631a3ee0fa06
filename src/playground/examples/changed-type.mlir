// The pass broken-extract has a fault on purpose: it replaces v[] by v.
// That is right for the first function. In the second it puts a vector
// in place of an f32, so the rewrite is refused, undone and named.
// With the pipeline "canonicalize", the second extract stays.
func.func @whole_vector(%v: vector<4xf32>) -> vector<4xf32> {
  %x = vector.extract %v[] : vector<4xf32> from vector<4xf32>
  return %x : vector<4xf32>
}

func.func @only_element(%v: vector<f32>) -> f32 {
  %x = vector.extract %v[] : f32 from vector<f32>
  return %x : f32
}
