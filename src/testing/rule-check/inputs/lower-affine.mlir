// lower-affine-min
func.func @f(%x: index, %y: index) -> index {
  %r = affine.min affine_map<(i)[n] -> (i, n, 4)>(%x)[%y]
  return %r : index
}

// lower-affine-max
func.func @f(%x: index, %y: index) -> index {
  %r = affine.max affine_map<(i)[n] -> (i, n, 4)>(%x)[%y]
  return %r : index
}
