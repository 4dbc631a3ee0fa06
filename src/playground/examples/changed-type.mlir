// A fold once replaced this extract with %v itself: a vector in place of
// an f32. Here a replacement must have exactly the type that it replaces.
func.func @only_element(%v: vector<f32>) -> f32 {
  %x = vector.extract %v[] : f32 from vector<f32>
  return %x : f32
}

// Where the types agree, the extract goes.
func.func @whole_vector(%v: vector<4xf32>) -> vector<4xf32> {
  %x = vector.extract %v[] : vector<4xf32> from vector<4xf32>
  return %x : vector<4xf32>
}
