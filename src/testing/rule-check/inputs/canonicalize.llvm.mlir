// inline-constant-gep-indices
func.func @f(%x: i8) -> i8 {
  %two = llvm.mlir.constant(2 : i64) : i64
  %one = llvm.mlir.constant(1 : i64) : i64
  %pair = llvm.alloca %two x i8 : (i64) -> !llvm.ptr
  %written = llvm.getelementptr %pair[1] : (!llvm.ptr) -> !llvm.ptr, i8
  llvm.store %x, %written : i8, !llvm.ptr
  %read = llvm.getelementptr %pair[%one] : (!llvm.ptr, i64) -> !llvm.ptr, i8
  %r = llvm.load %read : !llvm.ptr -> i8
  return %r : i8
}

// join-extractvalues, extract-past-insertvalue
!pair = !llvm.struct<(i8, i8)>
!nest = !llvm.struct<(!pair, i8)>
func.func @f(%x: i8, %y: i8, %p: i1) -> (i8, i8) {
  %zero = llvm.mlir.zero : !nest
  %filled = llvm.insertvalue %x, %zero[0, 1] : !nest
  %either = llvm.select %p, %zero, %filled : i1, !nest
  %pair = llvm.extractvalue %either[0] : !nest
  %inner = llvm.extractvalue %pair[1] : !pair
  %changed = llvm.insertvalue %y, %either[1] : !nest
  %kept = llvm.extractvalue %changed[0, 1] : !nest
  return %inner, %kept : i8, i8
}
