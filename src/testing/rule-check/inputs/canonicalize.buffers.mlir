// memref.view.fold
func.func @f(%m: memref<4xi8>) -> memref<4xi8> {
  %zero = arith.constant 0 : index
  %r = memref.view %m[%zero][] : memref<4xi8> to memref<4xi8>
  return %r : memref<4xi8>
}

// merge-memref-collapses
func.func @f(%m: memref<2x?x3xi8>) -> memref<?xi8> {
  %a = memref.collapse_shape %m [[0, 1], [2]] : memref<2x?x3xi8> into memref<?x3xi8>
  %r = memref.collapse_shape %a [[0, 1]] : memref<?x3xi8> into memref<?xi8>
  return %r : memref<?xi8>
}

// expand-of-memref-collapse
func.func @f(%m: memref<2x3x4xi8>) -> memref<6x4xi8> {
  %a = memref.collapse_shape %m [[0, 1, 2]] : memref<2x3x4xi8> into memref<24xi8>
  %r = memref.expand_shape %a [[0, 1]] output_shape [6, 4] : memref<24xi8> into memref<6x4xi8>
  return %r : memref<6x4xi8>
}

// dealloc-of-base-buffer
func.func @f(%p: i1) {
  %m = memref.alloc() : memref<2xi8>
  "test.use"(%m) : (memref<2xi8>) -> ()
  %base, %offset, %size, %stride = memref.extract_strided_metadata %m : memref<2xi8> -> memref<i8>, index, index, index
  bufferization.dealloc (%base : memref<i8>) if (%p)
  return
}

// hoist-alloca
func.func @f(%p: i1, %x: i8) {
  scf.if %p {
    memref.alloca_scope {
      %m = memref.alloca() : memref<i8>
      memref.store %x, %m[] : memref<i8>
      "test.use"(%m) : (memref<i8>) -> ()
    }
  }
  return
}

// erase-redundant-clone
func.func @f(%m: memref<i8>) -> i8 {
  %copy = bufferization.clone %m : memref<i8> to memref<i8>
  %r = memref.load %copy[] : memref<i8>
  memref.dealloc %copy : memref<i8>
  return %r : i8
}
