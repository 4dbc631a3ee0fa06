// affine-extremum-of-one
func.func @f(%arg0: index) -> index {
  %0 = affine.min affine_map<(d0, d1) -> ((d1 * -3) mod 4 - 3)>(%arg0, %arg0)
  return %0 : index
}

// affine.max.fold
func.func @f() -> index {
  %c7 = arith.constant 7 : index
  %0 = affine.max affine_map<()[s0] -> (s0)>()[%c7]
  return %0 : index
}

// affine.min.fold
func.func @f(%arg0: index) -> index {
  %0 = affine.min affine_map<(d0) -> (2)>(%arg0)
  return %0 : index
}

// arith.addui_extended.fold
func.func @f() -> (vector<2xi1>, vector<2xi1>) {
  %cst = arith.constant dense<true> : vector<2xi1>
  %sum, %overflow = arith.addui_extended %cst, %cst : vector<2xi1>, vector<2xi1>
  return %sum, %overflow : vector<2xi1>, vector<2xi1>
}

// arith.cmpi.fold
func.func @f(%arg0: index) -> i1 {
  %0 = arith.cmpi slt, %arg0, %arg0 : index
  return %0 : i1
}

// arith.mulsi_extended.fold
func.func @f() -> (index, index) {
  %c1 = arith.constant 1 : index
  %low, %high = arith.mulsi_extended %c1, %c1 : index
  return %low, %high : index, index
}

// arith.mului_extended.fold
func.func @f() -> (tensor<1x1x1xi1>, tensor<1x1x1xi1>) {
  %cst = arith.constant dense<true> : tensor<1x1x1xi1>
  %low, %high = arith.mului_extended %cst, %cst : tensor<1x1x1xi1>
  return %low, %high : tensor<1x1x1xi1>, tensor<1x1x1xi1>
}

// bufferization.to_buffer.fold
func.func @f(%arg0: memref<f16>) -> memref<f16> {
  %0 = bufferization.to_tensor %arg0 restrict : memref<f16> to tensor<f16>
  %1 = bufferization.to_buffer %0 : tensor<f16> to memref<f16>
  return %1 : memref<f16>
}

// clone-of-cast
func.func @f(%arg0: memref<1xi16, strided<[1]>>) -> memref<?xi16, strided<[?]>> {
  %cast = memref.cast %arg0 : memref<1xi16, strided<[1]>> to memref<?xi16, strided<[?]>>
  %0 = bufferization.clone %cast : memref<?xi16, strided<[?]>> to memref<?xi16, strided<[?]>>
  return %0 : memref<?xi16, strided<[?]>>
}

// dim-of-forgetful-cast
func.func @f(%arg0: tensor<1x1xi8>) -> index {
  %cast = tensor.cast %arg0 : tensor<1x1xi8> to tensor<?x?xi8>
  %c1 = arith.constant 1 : index
  %dim = tensor.dim %cast, %c1 : tensor<?x?xi8>
  return %dim : index
}

// drop-idle-parallel
func.func @f(%arg0: i32) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %0 = scf.parallel (%arg1, %arg2) = (%c0, %c0) to (%c0, %c0) step (%c1, %c1) init (%arg0) -> i32 {
    scf.reduce(%arg0 : i32) {
    ^bb0(%arg3: i32, %arg4: i32):
      %1 = arith.addi %arg3, %arg4 : i32
      scf.reduce.return %1 : i32
    }
  }
  return %0 : i32
}

// linearize-static-basis
func.func @f(%arg0: index) -> index {
  %c1 = arith.constant 1 : index
  %0 = affine.linearize_index [%arg0, %c1] by (%arg0, %c1) : index
  return %0 : index
}

// math.isfinite.fold
func.func @f() -> i1 {
  %cst = arith.constant 2.000000e+00 : f64
  %0 = math.isfinite %cst : f64
  return %0 : i1
}

// math.isinf.fold
func.func @f() -> i1 {
  %cst = arith.constant -1.500000e+00 : f32
  %0 = math.isinf %cst : f32
  return %0 : i1
}

// math.isnan.fold
func.func @f() -> i1 {
  %cst = arith.constant 1.250000e+00 : f32
  %0 = math.isnan %cst : f32
  return %0 : i1
}

// math.isnormal.fold
func.func @f() -> i1 {
  %0 = ub.poison : f16
  %1 = math.isnormal %0 : f16
  return %1 : i1
}

// memref.assume_alignment.fold
func.func @f(%arg0: memref<3xi1>) -> memref<3xi1> {
  %assume_align = memref.assume_alignment %arg0, 1 : memref<3xi1>
  %assume_align_0 = memref.assume_alignment %assume_align, 1 : memref<3xi1>
  return %assume_align_0 : memref<3xi1>
}

// memref.cast.fold
func.func @f(%arg0: memref<f32>) -> memref<f32> {
  %cast = memref.cast %arg0 : memref<f32> to memref<f32>
  return %cast : memref<f32>
}

// memref.collapse_shape.fold
func.func @f(%arg0: memref<f32>) -> memref<f32> {
  %collapse_shape = memref.collapse_shape %arg0 [] : memref<f32> into memref<f32>
  return %collapse_shape : memref<f32>
}

// memref.dim.fold
func.func @f(%arg0: memref<2x1xf32>) -> index {
  %c1 = arith.constant 1 : index
  %dim = memref.dim %arg0, %c1 : memref<2x1xf32>
  return %dim : index
}

// memref.expand_shape.fold
func.func @f(%arg0: memref<0xi32>) -> memref<0xi32> {
  %expand_shape = memref.expand_shape %arg0 [[0]] output_shape [0] : memref<0xi32> into memref<0xi32>
  return %expand_shape : memref<0xi32>
}

// memref.rank.fold
func.func @f(%arg0: memref<2xi64>) -> index {
  %0 = memref.rank %arg0 : memref<2xi64>
  return %0 : index
}

// memref.reinterpret_cast.fold
func.func @f(%arg0: memref<4xi64>) -> memref<4xi64, strided<[1]>> {
  %cast = memref.cast %arg0 : memref<4xi64> to memref<4xi64, strided<[1]>>
  %reinterpret_cast = memref.reinterpret_cast %cast to offset: [0], sizes: [4], strides: [1] : memref<4xi64, strided<[1]>> to memref<4xi64, strided<[1]>>
  return %reinterpret_cast : memref<4xi64, strided<[1]>>
}

// memref.subview.fold
func.func @f(%arg0: memref<f32>) -> memref<f32, strided<[]>> {
  %cast = memref.cast %arg0 : memref<f32> to memref<f32, strided<[]>>
  %subview = memref.subview %cast[] [] [] : memref<f32, strided<[]>> to memref<f32, strided<[]>>
  return %subview : memref<f32, strided<[]>>
}

// pack-absorb-operand-cast
func.func @f(%arg0: tensor<?x?x?xf32>, %arg1: tensor<2x1x?x2x?xf32>) -> tensor<?x1x?x?x?xf32> {
  %cast = tensor.cast %arg1 : tensor<2x1x?x2x?xf32> to tensor<?x1x?x?x?xf32>
  %c2 = arith.constant 2 : index
  %pack = linalg.pack %arg0 inner_dims_pos = [1, 2] inner_tiles = [%c2, %c2] into %cast : tensor<?x?x?xf32> -> tensor<?x1x?x?x?xf32>
  return %pack : tensor<?x1x?x?x?xf32>
}

// shape.add.fold
func.func @f() -> index {
  %c0 = arith.constant 0 : index
  %0 = shape.add %c0, %c0 : index, index -> index
  return %0 : index
}

// shape.broadcast.fold
func.func @f(%arg0: tensor<4xindex>) -> tensor<4xindex> {
  %0 = shape.broadcast %arg0 : tensor<4xindex> -> tensor<4xindex>
  return %0 : tensor<4xindex>
}

// shape.cstr_broadcastable.fold
func.func @f() -> !shape.witness {
  %0 = shape.const_shape [3] : !shape.shape
  %1 = shape.cstr_broadcastable %0, %0 : !shape.shape, !shape.shape
  return %1 : !shape.witness
}

// shape.cstr_eq.fold
func.func @f() -> !shape.witness {
  %cst = arith.constant dense<2> : tensor<1xindex>
  %0 = shape.cstr_eq %cst : tensor<1xindex>
  return %0 : !shape.witness
}

// shape.cstr_require.fold
func.func @f() -> !shape.witness {
  %true = arith.constant true
  %0 = shape.cstr_require %true, "text"
  return %0 : !shape.witness
}

// shape.dim.fold
func.func @f(%arg0: memref<1x2x?xf64>) -> index {
  %c0 = arith.constant 0 : index
  %0 = shape.dim %arg0, %c0 : memref<1x2x?xf64>, index -> index
  return %0 : index
}

// shape.div.fold
func.func @f() -> index {
  %c1 = arith.constant 1 : index
  %0 = shape.div %c1, %c1 : index, index -> index
  return %0 : index
}

// shape.from_extents.fold
func.func @f() -> !shape.shape {
  %c0 = arith.constant 0 : index
  %0 = shape.from_extents %c0 : index
  return %0 : !shape.shape
}

// shape.index_to_size.fold
func.func @f() -> !shape.size {
  %c6 = arith.constant 6 : index
  %0 = shape.index_to_size %c6
  return %0 : !shape.size
}

// shape.is_broadcastable.fold
func.func @f() -> i1 {
  %0 = shape.is_broadcastable  : 
  return %0 : i1
}

// shape.max.fold
func.func @f(%arg0: index) -> !shape.size {
  %0 = shape.index_to_size %arg0
  %1 = shape.max %0, %0 : !shape.size, !shape.size -> !shape.size
  return %1 : !shape.size
}

// shape.min.fold
func.func @f() -> !shape.size {
  %c6 = shape.const_size 6
  %0 = shape.min %c6, %c6 : !shape.size, !shape.size -> !shape.size
  return %0 : !shape.size
}

// shape.mul.fold
func.func @f() -> index {
  %c2 = arith.constant 2 : index
  %0 = shape.mul %c2, %c2 : index, index -> index
  return %0 : index
}

// shape.num_elements.fold
func.func @f() -> index {
  %cst = arith.constant dense<0> : tensor<1xindex>
  %0 = shape.num_elements %cst : tensor<1xindex> -> index
  return %0 : index
}

// shape.shape_eq.fold
func.func @f() -> i1 {
  %cst = arith.constant dense<63> : tensor<1xindex>
  %0 = shape.shape_eq %cst : tensor<1xindex>
  return %0 : i1
}

// static-empty
func.func @f() -> tensor<?x0xi1> {
  %c0 = arith.constant 0 : index
  %0 = tensor.empty(%c0) : tensor<?x0xi1>
  return %0 : tensor<?x0xi1>
}

// tensor.concat.fold
func.func @f(%arg0: tensor<?x6xi8>) -> tensor<?x6xi8> {
  %concat = tensor.concat dim(1) %arg0 : (tensor<?x6xi8>) -> tensor<?x6xi8>
  return %concat : tensor<?x6xi8>
}

// tensor.dim.fold
func.func @f() -> index {
  %cst = arith.constant dense<[[-1.750000e+00, 2.250000e+00, -2.500000e-01, -1.750000e+00]]> : tensor<1x4xf32>
  %c1 = arith.constant 1 : index
  %dim = tensor.dim %cst, %c1 : tensor<1x4xf32>
  return %dim : index
}

// tensor.expand_shape.fold
func.func @f() -> tensor<1x1xi8> {
  %cst = arith.constant dense<-1> : tensor<1xi8>
  %expanded = tensor.expand_shape %cst [[0, 1]] output_shape [1, 1] : tensor<1xi8> into tensor<1x1xi8>
  return %expanded : tensor<1x1xi8>
}

// tensor.extract.fold
func.func @f() -> index {
  %cst = arith.constant dense<1> : tensor<1xindex>
  %c0 = arith.constant 0 : index
  %extracted = tensor.extract %cst[%c0] : tensor<1xindex>
  return %extracted : index
}

// tensor.extract_slice.fold
func.func @f() -> tensor<1xf16> {
  %cst = arith.constant dense<-2.000000e+00> : tensor<3x3xf16>
  %extracted_slice = tensor.extract_slice %cst[0, 1] [1, 1] [1, 1] : tensor<3x3xf16> to tensor<1xf16>
  return %extracted_slice : tensor<1xf16>
}

// tensor.gather.fold
func.func @f() -> tensor<6xi32> {
  %cst = arith.constant dense<-2> : tensor<4x2x2xi32>
  %cst_0 = arith.constant dense<[[2, 1, 0], [2, 0, 0], [0, 1, 1], [1, 1, 1], [2, 0, 1], [1, 1, 1]]> : tensor<6x3xi64>
  %gather = tensor.gather %cst[%cst_0] gather_dims([0, 1, 2]) : (tensor<4x2x2xi32>, tensor<6x3xi64>) -> tensor<6xi32>
  return %gather : tensor<6xi32>
}

// tensor.insert_slice.fold
func.func @f(%arg0: tensor<f32>) -> tensor<f32> {
  %0 = math.exp %arg0 : tensor<f32>
  %inserted_slice = tensor.insert_slice %0 into %0[] [] [] : tensor<f32> into tensor<f32>
  return %inserted_slice : tensor<f32>
}

// tensor.rank.fold
func.func @f(%arg0: tensor<?x2x?xi32>) -> index {
  %rank = tensor.rank %arg0 : tensor<?x2x?xi32>
  return %rank : index
}

// tensor.splat.fold
func.func @f() -> tensor<index> {
  %c2 = arith.constant 2 : index
  %splat = tensor.splat %c2 : tensor<index>
  return %splat : tensor<index>
}

// linalg.index.fold
func.func @f(%t: tensor<1xindex>) -> tensor<1xindex> {
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]} outs(%t : tensor<1xindex>) {
  ^bb0(%o: index):
    %i = linalg.index 0 : index
    linalg.yield %i : index
  } -> tensor<1xindex>
  return %r : tensor<1xindex>
}
