func.func @main(%x: f32, %low: f32, %high: f32, %h: f16, %a: i32, %b: i32) -> (f32, i1, i1, i1, i1, bf16, i32, i1) {
  %clamped = math.clampf %x to [%low, %high] : f32
  %finite = math.isfinite %x : f32
  %infinite = math.isinf %x : f32
  %nan = math.isnan %x : f32
  %normal = math.isnormal %x : f32
  %brain = arith.convertf %h : f16 to bf16
  %difference, %borrow = arith.subui_extended %a, %b : i32, i1
  return %clamped, %finite, %infinite, %nan, %normal, %brain, %difference, %borrow
    : f32, i1, i1, i1, i1, bf16, i32, i1
}

memref.global "private" constant @table : memref<2x2xi32> = dense<[[1, 2], [3, 4]]>
func.func @main(%row: i1) -> i32 {
  %i = arith.index_castui %row : i1 to index
  %table = memref.get_global @table : memref<2x2xi32>
  %r = memref.load %table[%i, %i] : memref<2x2xi32>
  return %r : i32
}

util.global private mutable @total = 5 : i32
func.func @main(%x: i32) -> i32 {
  %old = util.global.load @total : i32
  %sum = arith.addi %old, %x : i32
  util.global.store %sum, @total : i32
  %r = util.global.load @total : i32
  return %r : i32
}

func.func @main(%x: tensor<2xi32>) -> (tensor<2xi32>, tensor<2xi32>, tensor<?xi32>, tensor<2xindex>) {
  %copy = bufferization.alloc_tensor() copy(%x) : tensor<2xi32>
  %hidden = util.unfoldable_constant dense<[1, 2]> : tensor<2xi32>
  %dynamic = flow.tensor.dynamic_constant dense<[3, 4]> : tensor<2xi32> -> tensor<?xi32>
  %shape = shape.value_as_shape %hidden : tensor<2xi32> -> tensor<2xindex>
  return %copy, %hidden, %dynamic, %shape : tensor<2xi32>, tensor<2xi32>, tensor<?xi32>, tensor<2xindex>
}

func.func @main(%x: tensor<2xi32>) -> tensor<2xi32> {
  %one = arith.constant 1 : i32
  %ones = arith.constant dense<1> : tensor<2xi32>
  %odd = arith.ori %x, %ones : tensor<2xi32>
  check.expect_true(%one) : i32
  check.expect_all_true(%odd) : tensor<2xi32>
  check.expect_eq(%x, %x) : tensor<2xi32>
  return %odd : tensor<2xi32>
}

func.func @main(%re: f32, %im: f32) -> f32 {
  %c1 = arith.constant 1 : index
  %z = complex.create %re, %im : complex<f32>
  %empty = tensor.empty() : tensor<2xcomplex<f32>>
  %filled = linalg.fill ins(%z : complex<f32>) outs(%empty : tensor<2xcomplex<f32>>) -> tensor<2xcomplex<f32>>
  %last = tensor.extract %filled[%c1] : tensor<2xcomplex<f32>>
  %r = complex.im %last : complex<f32>
  return %r : f32
}

util.func private @checked(%status: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %fails = arith.cmpi slt, %status, %zero : i32
  cf.cond_br %fails, ^failed, ^fine
^failed:
  util.unreachable "a negative status"
^fine:
  util.return %zero : i32
}
util.func public @main(%x: tensor<2xi32>, %status: i32, %never: i1) -> (tensor<2xi32>, tensor<2xi32>, index) {
  %checked = util.call @checked(%status) : (i32) -> i32
  util.status.check_ok %checked, "not ready"
  scf.if %never {
    util.scf.unreachable "was told never"
  }
  %encoded = iree_encoding.set_encoding %x : tensor<2xi32> -> tensor<2xi32, #iree_encoding.identity>
  %plain = iree_encoding.unset_encoding %encoded : tensor<2xi32, #iree_encoding.identity> -> tensor<2xi32>
  %empty = flow.tensor.empty : tensor<2xi32>
  %filled = linalg.fill ins(%status : i32) outs(%empty : tensor<2xi32>) -> tensor<2xi32>
  %count:3 = iree_tensor_ext.dispatch.workgroup_count_from_slice()
  util.return %plain, %filled, %count#0 : tensor<2xi32>, tensor<2xi32>, index
}

util.func public @main(%view: !hal.buffer_view) -> (!hal.buffer_view, index) {
  %rank = hal.buffer_view.rank<%view : !hal.buffer_view> : index
  %x = hal.tensor.import %view : !hal.buffer_view -> tensor<2xi32>
  %result = hal.tensor.export %x : tensor<2xi32> -> !hal.buffer_view
  util.return %result, %rank : !hal.buffer_view, index
}

#each = affine_map<(i) -> (i)>
func.func @main(%x: tensor<2xindex>) -> tensor<2xindex> {
  %r = iree_linalg_ext.custom_op {indexing_maps = [#each], iterator_types = [#iree_linalg_ext.iterator_type<parallel>]}
      outs(%x : tensor<2xindex>) {
  ^tile(%init: tensor<?xindex>):
    %start = iree_linalg_ext.index 0 : index
    %filled = linalg.fill ins(%start : index) outs(%init : tensor<?xindex>) -> tensor<?xindex>
    iree_linalg_ext.yield %filled : tensor<?xindex>
  } -> tensor<2xindex>
  return %r : tensor<2xindex>
}

func.func private @sinf(f32) -> f32
func.func @main(%x: f32) -> f32 {
  %r = func.call @sinf(%x) : (f32) -> f32
  return %r : f32
}
