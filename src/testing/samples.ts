// Inputs that use every part of the syntax, each as it prints.

export const TYPES: readonly string[] = [
  "i1",
  "si7",
  "ui128",
  "index",
  "none",
  "bf16",
  "f8E4M3FN",
  "tf32",
  "f80",
  "complex<f32>",
  "tuple<i8, tuple<>>",
  "(i8, f16) -> (() -> i1)",
  "tensor<2x?xf32>",
  'tensor<4xi8, "packed">',
  "tensor<*xf64>",
  "vector<2x[4]xi16>",
  "vector<f32>",
  "memref<?x4xf32, strided<[?, 1], offset: 2>, 3>",
  "memref<2xi8>",
  "memref<*xi8, 1>",
  "memref<*xi8>",
  "!t.handle<[1]>",
];

export const ATTRIBUTES: readonly string[] = [
  "true",
  "-5 : i8",
  "4294967295 : ui32",
  "-9223372036854775808 : i64",
  "-18446744073709551617 : i80",
  "0.333333343 : f32",
  "0x7FC00001 : f32",
  "1.500000e+00 : f4E2M1FN",
  "-2.500000e-01 : f128",
  '"tab\\09\\FF"',
  '"typed" : i8',
  "[1, [unit], @a::@b, @c]",
  "{flag, x = f32}",
  "array<i1: true, false>",
  "array<f64: 2.500000e+00>",
  "affine_map<(d0)[s0] -> (d0 floordiv 2 + s0)>",
  "affine_set<(d0) : (d0 - 1 >= 0)>",
  "dense<[[1, -2]]> : tensor<1x2xi4>",
  "dense<[true, false]> : vector<2xi1>",
  "dense<true> : tensor<9xi1>",
  "dense<(1.000000e+00,2.000000e+00)> : tensor<3xcomplex<f16>>",
  "dense<> : tensor<0xf32>",
  'dense<["a", "b"]> : tensor<2x!t.s>',
  "sparse<[[0, 1], [1, 0]], [3, 4]> : tensor<2x2xi8>",
  "sparse<> : tensor<2xf32>",
  "distinct[0]<[1]>",
  "#t.thing<1 -> 2> : i8",
  'loc(callsite("f"("a":1:2 to 3:4) at fused<"why">["b":5:6, "c"]))',
];

export const PROGRAM = `#double = affine_map<(i) -> (i * 2)>
func.func private @outside(i32 {t.note}) -> i32
func.func @main(%n: index, %m: memref<?xf32>, %go: i1) -> f32 {
  %c0 = arith.constant 0 : index
  %w = arith.constant dense_resource<weights> : tensor<2xf32>
  %zero = tensor.extract %w[%c0] : tensor<2xf32> loc("model.py":3:1)
  %sum = scf.for %i = %c0 to %n step %n iter_args(%acc = %zero) -> f32 {
    %j = affine.apply #double(%i)
    %x = memref.load %m[%j] : memref<?xf32>
    %next = arith.addf %acc, %x fastmath<fast> : f32
    scf.yield %next : f32
  }
  cf.cond_br %go, ^late, ^exit(%sum : f32)
^use:
  cf.br ^exit(%pair#1 : f32)
^late:
  %pair:2 = "t.split"(%sum) <{mode = 1}> ({ "t.end"() : () -> () }, {}) : (f32) -> (i8, f32)
  %at = affine.linearize_index disjoint [%c0, %n] by (2, 4) : index
  cf.br ^use
^exit(%result: f32):
  return %result : f32
}
{-#
  dialect_resources: { builtin: { weights: "0x400000000000803F00000040" } },
  external_resources: { tool: { on: true, name: "x", data: "0x0200000007" } }
#-}
`;

/** One op for each sample type and attribute. */
export const CATALOGUE: string = [...TYPES, ...ATTRIBUTES]
  .map((text) => `"t.op"() {a = ${text}} : () -> ()\n`)
  .join("");
