// vector-transpose-of-mask
func.func @f(%a: index, %b: index) -> vector<3x2xi1> {
  %m = vector.create_mask %a, %b : vector<2x3xi1>
  %r = vector.transpose %m, [1, 0] : vector<2x3xi1> to vector<3x2xi1>
  return %r : vector<3x2xi1>
}

// vector-transpose-of-from-elements
func.func @f(%a: i8, %b: i8, %c: i8) -> vector<3x2xi8> {
  %v = vector.from_elements %a, %b, %c, %c, %a, %b : vector<2x3xi8>
  %r = vector.transpose %v, [1, 0] : vector<2x3xi8> to vector<3x2xi8>
  return %r : vector<3x2xi8>
}

// vector-shuffle-splat
func.func @f(%x: i8) -> vector<4xi8> {
  %a = vector.broadcast %x : i8 to vector<2xi8>
  %b = vector.broadcast %x : i8 to vector<3xi8>
  %r = vector.shuffle %a, %b [4, 0, 2, 1] : vector<2xi8>, vector<3xi8>
  return %r : vector<4xi8>
}

// vector-to-elements-of-broadcast
func.func @f(%v: vector<2xi8>) -> (i8, i8) {
  %rows = vector.broadcast %v : vector<2xi8> to vector<2x2xi8>
  %e:4 = vector.to_elements %rows : vector<2x2xi8>
  return %e#1, %e#2 : i8, i8
}
