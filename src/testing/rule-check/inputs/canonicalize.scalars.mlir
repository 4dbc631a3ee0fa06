// arith.extf.fold
func.func @f() -> f32 {
  %c = arith.constant 0.5 : f16
  %r = arith.extf %c : f16 to f32
  return %r : f32
}

// arith.truncf.fold
func.func @f() -> f16 {
  %c = arith.constant 0.5 : f32
  %r = arith.truncf %c : f32 to f16
  return %r : f16
}

// bitcast-of-bitcast
func.func @f(%x: f16) -> bf16 {
  %a = arith.bitcast %x : f16 to i16
  %r = arith.bitcast %a : i16 to bf16
  return %r : bf16
}

// signed-product-by-one
func.func @f(%x: i8) -> (i8, i8) {
  %c = arith.constant 1 : i8
  %r, %h = arith.mulsi_extended %x, %c : i8
  return %r, %h : i8, i8
}

// trunci-of-signed-shift
func.func @f(%x: i16) -> i8 {
  %c = arith.constant 8 : i16
  %a = arith.shrsi %x, %c : i16
  %r = arith.trunci %a overflow<nsw> : i16 to i8
  return %r : i8
}

// compare-constant-last
func.func @f(%x: i8) -> i1 {
  %c = arith.constant 8 : i8
  %r = arith.cmpi ule, %c, %x : i8
  return %r : i1
}

// select-on-complement
func.func @f(%p: i1, %x: i8, %y: i8) -> i8 {
  %c = arith.constant true
  %n = arith.xori %p, %c : i1
  %r = arith.select %n, %x, %y : i8
  return %r : i8
}

// builtin.unrealized_conversion_cast.fold
func.func @f(%x: i8) -> i8 {
  %r = builtin.unrealized_conversion_cast %x : i8 to i8
  return %r : i8
}

// call-known-function
func.func private @g(i8) -> i8
func.func @f(%x: i8) -> i8 {
  %g = func.constant @g : (i8) -> i8
  %r = func.call_indirect %g(%x) : (i8) -> i8
  return %r : i8
}

// truncf-of-extf
func.func @f(%x: f32) -> f16 {
  %a = arith.extf %x : f32 to f64
  %r = arith.truncf %a : f64 to f16
  return %r : f16
}

// repeat-earlier-branch
func.func @f(%p: i1, %x: i8, %y: i8) -> i8 {
  cf.br ^first
^again:
  cf.cond_br %p, ^yes, ^no
^first:
  "test.use"(%x) : (i8) -> ()
  cf.cond_br %p, ^again, ^no
^yes:
  return %x : i8
^no:
  return %y : i8
}

func.func @quads() -> (i32, i32, i32, i32, i32, i32, f32) {
  %a = arith.constant 0x0f010203 : i32
  %b = arith.constant 0x807f01ff : i32
  %x = arith.constant 0.1 : f32
  %sums = tessera.add_pairs %a, %b : i32
  %quads = tessera.dot_quads %b, %b : i32
  %signed = tessera.dot_signed_quads %b, %b : i32
  %nibbles = tessera.dot_nibbles %a, %b : i32
  %pairs = tessera.dot_nibble_pairs %a, %b : i32
  %half = tessera.narrow_half %x : f32 to i32
  %wide = tessera.widen_half %b : i32 to f32
  return %sums, %quads, %signed, %nibbles, %pairs, %half, %wide : i32, i32, i32, i32, i32, i32, f32
}

func.func @pairs() -> (i32, i32, i32, i1) {
  %a = arith.constant 196613 : i32
  %b = arith.constant -131065 : i32
  %dot = tessera.dot_pairs %a, %b : i32
  %halves = tessera.sub_pairs %a, %b : i32
  %difference, %borrow = arith.subui_extended %a, %b : i32, i1
  return %dot, %halves, %difference, %borrow : i32, i32, i32, i1
}
