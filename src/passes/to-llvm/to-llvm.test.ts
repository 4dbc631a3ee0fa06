import assert from "node:assert/strict";
import { test } from "node:test";
import { symbolIn } from "../../dialects/kit.ts";
import { parse, print, runPasses } from "../../index.ts";
import { interpret } from "../../interpreter/interpreter.ts";
import { mainOf } from "../../testing/expressions.ts";
import { afterPasses, programOf } from "../../testing/lowering.ts";
import { assertRewrites, ON_DEMAND, optimized } from "../../testing/on-demand.ts";

const LOWER = "convert-to-llvm,reconcile-unrealized-casts";
const NOT_LLVM = /^\s*(%\S+ = )?"?(?!llvm\.)\w+\.\w/m;

/** `program`, all in the llvm dialect and with its values kept. */
function lowered(program, pipeline = LOWER, options = {}) {
  const text = afterPasses(program, pipeline, options);
  assert.doesNotMatch(text, NOT_LLVM);
  return text;
}

const lowers = (title, parameters, body, options?) =>
  test(title, () => void lowered(programOf(parameters, body), LOWER, options));

const each = (names, line) =>
  names
    .split(" ")
    .map((name, i) => `%r${i} = ${line(name)}`)
    .join(";");

const INTEGERS = "%a: i8, %b: i8";
const FLOATS = "%a: f32, %b: f32";
const INDICES = "%a: index, %b: index";
const ROWS = "vector<2x2xi8>";

lowers(
  "integers",
  INTEGERS,
  each("addi subi muli andi ori xori maxsi maxui minsi minui shli shrsi shrui", (name) => `arith.${name} %a, %b : i8`),
);
lowers(
  "divisions",
  INTEGERS,
  each("divsi divui remsi remui ceildivsi ceildivui floordivsi", (name) => `arith.${name} %a, %b : i8`),
);
lowers(
  "floats",
  FLOATS,
  each("addf subf mulf divf remf maximumf minimumf maxnumf minnumf", (name) => `arith.${name} %a, %b : f32`),
);
lowers(
  "casts of integers",
  "%a: i8, %i: index",
  `${each("extsi extui", (name) => `arith.${name} %a : i8 to i32`)}; %r2 = arith.trunci %a : i8 to i3
  %r3 = arith.index_cast %a : i8 to index; %r4 = arith.index_castui %a : i8 to index; %r5 = arith.index_cast %i : index to i8
  %r6 = arith.sitofp %a : i8 to f32; %r7 = arith.uitofp %a : i8 to f32; %r8 = index.casts %a : i8 to index; %r9 = index.castu %a : i8 to index`,
);
lowers(
  "casts of floats",
  FLOATS,
  `${each("fptosi fptoui bitcast", (name) => `arith.${name} %a : f32 to i32`)}; %r3 = arith.extf %a : f32 to f64
  %r4 = arith.truncf %a : f32 to f16; %r5 = arith.truncf %a upward : f32 to f16; %r6 = arith.negf %b : f32
  %r7 = arith.cmpf ult, %a, %b : f32 => i1; %r8 = arith.cmpf true, %a, %b : f32 => i1`,
);
lowers(
  "vectors of two dimensions, row by row",
  `%a: ${ROWS}, %b: ${ROWS}`,
  `%c = arith.cmpi ult, %a, %b : ${ROWS}; %k = arith.constant dense<[[1, 2], [3, 4]]> : ${ROWS}
  %r0 = arith.select %c, %a, %k : vector<2x2xi1>, ${ROWS} => ${ROWS}
  %s:2 = arith.addui_extended %a, %b : ${ROWS}, vector<2x2xi1>; %r1 = arith.xori %s#1, %c : vector<2x2xi1>
  %p:2 = arith.mulsi_extended %a, %b : ${ROWS}; %q:2 = arith.mului_extended %s#0, %p#0 : ${ROWS}; %r2 = arith.xori %p#1, %q#1 : ${ROWS}`,
);
lowers(
  "carries and wide products",
  INTEGERS,
  `%s:2 = arith.addui_extended %a, %b : i8, i1; %p:2 = arith.mulsi_extended %a, %b : i8; %q:2 = arith.mului_extended %a, %b : i8
  %r = arith.select %s#1, %p#1, %q#1 : i8`,
);
lowers(
  "indices",
  INDICES,
  each("add sub mul and or xor maxs maxu mins minu shl shrs shru", (name) => `index.${name} %a, %b => index`),
);
lowers(
  "divisions of indices, also of the lowest",
  INDICES,
  each("divs divu rems remu ceildivs ceildivu floordivs", (name) => `index.${name} %a, %b => index`),
  {
    inputs: [
      [-(2n ** 63n), 2n],
      [1n - 2n ** 63n, -1n],
      [7n, -2n],
      [0n, 3n],
    ],
  },
);
lowers(
  "constants of the index dialect",
  INDICES,
  "%r0 = index.constant 3 => index; %r1 = index.sizeof => index; %r2 = index.bool.constant true => i1; %r3 = index.cmp slt(%a, %b) => i1",
);
lowers(
  "exact functions",
  FLOATS,
  each("absf ceil floor round roundeven trunc sqrt", (name) => `math.${name} %a : f32`),
);
lowers(
  "other functions",
  FLOATS,
  each("acos asin atan cos cosh exp exp2 log log10 log2 sin sinh tan tanh", (name) => `math.${name} %a : f32`),
);
lowers(
  "functions of several numbers, and of integers",
  `${FLOATS}, %n: i32`,
  `${each("atan2 copysign powf", (name) => `math.${name} %a, %b : f32`)}; %r3 = math.fma %a, %b, %a : f32; %r4 = math.fpowi %a, %n : f32, i32 => f32
  %r5 = math.isnan %a : f32 => i1; %r6 = math.isfinite %a : f32 => i1; %s:2 = math.sincos %a : f32; %r7 = arith.subf %s#0, %s#1 : f32
  %r8 = math.absi %n : i32; %r9 = math.ctlz %n : i32; %r10 = math.cttz %n : i32; %r11 = math.ctpop %n : i32`,
);
lowers(
  "functions that LLVM lacks",
  "%a: f64",
  each("expm1 log1p rsqrt", (name) => `math.${name} %a : f64`),
  {
    inputs: [[0.5], [3]],
    tolerance: 1e-12,
  },
);
test("an op with no results is not folded to one", () => {
  const text = `func.func @main() { %c = arith.constant 2 : index
    "affine.delinearize_index"(%c) <{static_basis = array<i64>}> : (index) -> ()
    return }`;
  assert.match(optimized(text, "convert-index-to-llvm"), /affine.delinearize_index/);
});
test("log1p and expm1 keep their digits near zero, and their limits", () => {
  const numbers = [0, -0, 1e-300, -4e-13, 3e-7, 0.3, -0.49, -1, 2, 800, -800, Infinity, -Infinity, NaN];
  for (const name of ["log1p", "expm1"] as const) {
    const text = optimized(mainOf("%a: f64", `%r = math.${name} %a : f64`), LOWER);
    for (const x of numbers) {
      const [actual] = interpret(symbolIn(parse(text, ON_DEMAND), "main"), [x]);
      const expected = Math[name](x);
      assert.ok(Object.is(actual, expected) || Math.abs(actual / expected - 1) < 1e-15, `${name}(${x}) is ${actual}`);
    }
  }
});
lowers(
  "complex numbers",
  FLOATS,
  `%z = complex.create %a, %b : complex<f32>; %k = complex.constant [1.0 : f32, 2.0 : f32] : complex<f32>
  %p = complex.div %z, %k : complex<f32>; %r0 = complex.re %p : complex<f32> => f32; %r1 = complex.im %p : complex<f32> => f32; %r2 = complex.abs %z : complex<f32> => f32`,
);

test("flags are kept under LLVM's names", () => {
  const body =
    "%r0 = arith.addi %i, %i overflow<nsw> : i8; %r1 = arith.divui %i, %r0 exact : i8; %r2 = arith.addf %x, %x fastmath<nnan> : f32";
  assert.match(
    optimized(programOf("%i: i8, %x: f32", body), LOWER),
    /overflow<nsw>[\s\S]*udiv exact[\s\S]*#llvm.fastmath<nnan>/,
  );
});

lowers(
  "branches pass converted values, also around a loop",
  "%n: i2",
  `%zero = arith.constant 0 : index; %one = arith.constant 1 : index; %end = arith.index_castui %n : i2 to index; %p = ub.poison : index
  cf.switch %n : i2, [default: ^loop(%zero, %p : index, index), 0: ^done(%one : index)]
  ^loop(%i: index, %unused: index):; %next = arith.addi %i, %one : index; %more = arith.cmpi ult, %next, %end : index
  cf.cond_br %more, ^loop(%next, %i : index, index), ^after; ^after:; cf.br ^done(%next : index); ^never:; ub.unreachable
  ^done(%total: index):; %r = arith.muli %total, %total : index`,
);

test("each assertion prints its own message", () => {
  const body = 'cf.assert %a, "one"; cf.assert %b, "two"; cf.assert %a, "three"; %r = arith.xori %a, %b : i1';
  const text = lowered(
    `memref.global "private" @assert_msg_0 : memref<i8> = dense<1>\n${programOf("%a: i1, %b: i1", body)}`,
  );
  assert.deepEqual(text.match(/(?<=addressof @)\w+/g), ["assert_msg", "assert_msg_1", "assert_msg_2"]);
});

test("an op that needs branches waits for the loop around it", () => {
  assert.match(optimized(programOf("%a: i1", 'scf.if %a {; cf.assert %a, "no"; }'), LOWER), /cf.assert/);
});

const PLACES =
  "%c0 = arith.constant 0 : index; %c1 = arith.constant 1 : index; %c2 = arith.constant 2 : index; %i = arith.index_castui %k : i1 to index";
const MATRIX = "memref<2x?xi32>";
/** A buffer `%m` that holds `%x` at [1, 1], and 0 elsewhere. */
const filled = (allocation = `alloc(%c2)`) =>
  `${PLACES}; %m = memref.${allocation} : ${MATRIX}; %z = arith.constant 0 : i32
  ${["0, %c0", "0, %c1", "1, %c0"].map((at) => `memref.store %z, %m[%c${at}] : ${MATRIX}`).join(";")}; memref.store %x, %m[%c1, %c1] : ${MATRIX}`;
const ELEMENT = "%x: i32, %k: i1";
const uses = (title, body, allocation?) => lowers(title, ELEMENT, `${filled(allocation)}; ${body}`);
const read = (buffer, type, at = "%i, %c1") => `%r = memref.load ${buffer}[${at}] : ${type} => i32`;

uses("an aligned allocation", `${read("%m", MATRIX)}; memref.dealloc %m : ${MATRIX}`, "alloc(%c2) {alignment = 64}");
uses(
  "the stack",
  `memref.prefetch %m[%i, %i], read, locality<1>, data : ${MATRIX}; ${read("%m", MATRIX)}`,
  "alloca(%c2)",
);
uses(
  "sizes",
  `%r0 = memref.dim %m, %i : ${MATRIX} => index; %e:6 = memref.extract_strided_metadata %m : ${MATRIX} -> memref<i32>, index, index, index, index, index; %r1 = arith.addi %e#3, %e#4 : index`,
);
uses(
  "an unranked buffer",
  `%u = memref.cast %m : ${MATRIX} to memref<*xi32>; %w = memref.memory_space_cast %u : memref<*xi32> to memref<*xi32, 1>
  %r0 = memref.rank %w : memref<*xi32, 1> => index; %r1 = memref.dim %w, %i : memref<*xi32, 1> => index
  %v = memref.cast %w : memref<*xi32, 1> to memref<2x2xi32, 1>; ${read("%v", "memref<2x2xi32, 1>")}; memref.dealloc %w : memref<*xi32, 1>`,
);
const TURNED = "memref<?x2xi32, strided<[1, ?]>>";
uses(
  "copies, dense and strided",
  `%t = memref.transpose %m (a, b) -> (b, a) : ${MATRIX} to ${TURNED}; %n = memref.alloca() : memref<2x2xi32>; %o = memref.alloca() : memref<2x2xi32>
  memref.copy %t, %n : ${TURNED} to memref<2x2xi32>; memref.copy %n, %o : memref<2x2xi32> to memref<2x2xi32>; ${read("%o", "memref<2x2xi32>")}`,
);
const BACKWARDS = "memref<2xi32, strided<[-2], offset: 3>>";
uses(
  "a negative stride, also behind a cast",
  `%v = memref.reinterpret_cast %m to offset: [3], sizes: [2], strides: [-2] : ${MATRIX} to ${BACKWARDS}
  %d = memref.cast %v : ${BACKWARDS} to memref<2xi32, strided<[?], offset: ?>>; cf.br ^next(%d : memref<2xi32, strided<[?], offset: ?>>)
  ^next(%e: memref<2xi32, strided<[?], offset: ?>>):; ${read("%e", "memref<2xi32, strided<[?], offset: ?>>", "%i")}`,
);
const SHAPE =
  "%s = memref.alloca() : memref<2xindex>; memref.store %c2, %s[%c0] : memref<2xindex>; memref.store %c2, %s[%c1] : memref<2xindex>";
uses(
  "a reshape",
  `${SHAPE}; %v = memref.reshape %m(%s) : (${MATRIX}, memref<2xindex>) -> memref<?x?xi32>; ${read("%v", "memref<?x?xi32>")}`,
);
uses(
  "a reshape to any rank",
  `${SHAPE}; %d = memref.cast %s : memref<2xindex> to memref<?xindex>; %u = memref.reshape %m(%d) : (${MATRIX}, memref<?xindex>) -> memref<*xi32>
  %v = memref.cast %u : memref<*xi32> to ${MATRIX}; ${read("%v", MATRIX)}`,
);
uses(
  "promises",
  `%n = memref.alloca() : memref<i8>; %a = memref.assume_alignment %m, 4 : ${MATRIX}; %d:2 = memref.distinct_objects %a, %n : ${MATRIX}, memref<i8>
  %p = memref.extract_aligned_pointer_as_index %a : ${MATRIX} -> index; %r0 = arith.andi %p, %c1 : index; ${read("%d#0", MATRIX)}`,
);
uses(
  "atomic updates",
  `%r0 = memref.atomic_rmw maxs %x, %m[%i, %c1] : (i32, ${MATRIX}) -> i32; %old = memref.generic_atomic_rmw %m[%c1, %i] : ${MATRIX} {
  ^body(%v: i32):; %w = arith.muli %v, %x : i32; memref.atomic_yield %w : i32; }; %r1 = arith.addi %old, %x : i32; ${read("%m", MATRIX)}`,
);
lowers(
  "a view of bytes, inside a scope",
  ELEMENT,
  `${PLACES}; %c4 = arith.constant 4 : index; %y = memref.alloca_scope -> i32 {; %m = memref.alloca() : memref<20xi8>
  %v = memref.view %m[%c4][%c2] : memref<20xi8> to ${MATRIX}; memref.store %x, %v[%i, %i] : ${MATRIX}
  %l = memref.load %v[%i, %i] : ${MATRIX}; memref.alloca_scope.return %l : i32; }; %r = arith.addi %y, %x : i32`,
);

test("a global may follow its users", () => {
  const body = `${PLACES}; %m = memref.get_global @g : memref<2x2xi32>; ${read("%m", "memref<2x2xi32>")}`;
  lowered(
    `${programOf(ELEMENT, body)}\nmemref.global "private" constant @g : memref<2x2xi32> = dense<[[1, 2], [3, 4]]>`,
  );
});

test("the heap can be aligned_alloc", () => {
  const program = programOf(ELEMENT, `${filled()}; ${read("%m", MATRIX)}`);
  assert.match(lowered(program, `finalize-memref-to-llvm{use-aligned-alloc},${LOWER}`), /call @aligned_alloc/);
  assert.match(
    optimized(program, "finalize-memref-to-llvm{use-generic-functions}"),
    /call @_mlir_memref_to_llvm_alloc/,
  );
});

const calling = (type, call, attributes = "") => `${programOf(
  ELEMENT,
  `${filled()}; %a = memref.cast %m : ${MATRIX} to ${type}; ${call} : (${type}, index) -> (${type}, index)
  %v = memref.cast %g#0 : ${type} to ${MATRIX}; ${read("%v", MATRIX, "%g#1, %c1")}`,
)}
func.func private @f(%m: ${type}, %i: index) -> (${type}, index) ${attributes} { return %m, %i : ${type}, index }`;

for (const type of ["memref<?x?xi32>", "memref<*xi32>"])
  test(`a function takes and gives ${type}`, () => void lowered(calling(type, "%g:2 = call @f(%a, %i)")));

test("a function is called through a pointer", () => {
  const signature = "(memref<2x2xi32>, index) -> (memref<2x2xi32>, index)";
  lowered(calling("memref<2x2xi32>", `%f = constant @f : ${signature}; %g:2 = call_indirect %f(%a, %i)`));
});

test("a bare pointer points at the elements, and not at the allocation", () => {
  const program = calling("memref<2x2xi32>", "%g:2 = call @f(%a, %i)").replace(
    "alloc(%c2)",
    "alloc(%c2) {alignment = 4096}",
  );
  assert.match(
    lowered(program, `convert-func-to-llvm{use-bare-ptr-memref-call-conv},${LOWER}`),
    /@f\(%arg0: !llvm.ptr, %arg1: i64\)/,
  );
});

test("C calls a function, and defines one, through pointers to descriptors", () => {
  const attributes = "attributes {llvm.emit_c_interface}";
  const defined = lowered(calling("memref<2x2xi32>", "%g:2 = call @f(%a, %i)", attributes));
  assert.match(
    defined,
    /@_mlir_ciface_f\(%arg0: !llvm.ptr, %arg1: !llvm.ptr, %arg2: i64\)[\s\S]*call @f[\s\S]*llvm.store/,
  );
  const declared = optimized(`func.func private @f(memref<f32>) -> f32 ${attributes}`, LOWER);
  assert.match(declared, /call @_mlir_ciface_f\(%\d+\)[\s\S]*llvm.func @_mlir_ciface_f\(!llvm.ptr\) -> f32/);
});

test("a pass lowers its own dialect alone, and casts join it to the rest", () => {
  const program = programOf(INDICES, "%s = arith.addi %a, %b : index; %r = index.floordivs %s, %b => index");
  assert.match(
    afterPasses(program, "convert-index-to-llvm"),
    /arith.addi.*\n.*cast %\d : index to i64[\s\S]*llvm.sdiv/,
  );
  assert.match(optimized(program, "convert-to-llvm{filter-dialects=func}"), /llvm.func[\s\S]*arith.addi/);
  assert.throws(() => optimized(program, "convert-to-llvm{filter-dialects=tensor}"), /'tensor' has no lowering/);
});

test("an index may have another width", () => {
  const module = parse(programOf(INDICES, "%r = arith.addi %a, %b : index"));
  runPasses(module, "convert-arith-to-llvm{index-bitwidth=32}", ON_DEMAND);
  assert.match(print(module), /llvm.add .* : i32/);
});

test("only casts that undo each other are reconciled", () => {
  const cast = (name, from, type, to) => `%${name} = builtin.unrealized_conversion_cast %${from} : ${type} to ${to}`;
  const last = cast("r", "c", "index", "i32");
  const chain = `${cast("b", "a", "index", "i64")}; ${cast("c", "b", "i64", "index")}; ${last}`;
  assertRewrites(programOf("%a: index", chain), programOf("%c: index", last), "reconcile-unrealized-casts");
});

test("a global of one complex number is a struct of its parts", () => {
  const global = 'memref.global "private" constant @g : memref<complex<f32>> = dense<(1.5, 2.0)>';
  const body =
    "%g = memref.get_global @g : memref<complex<f32>>; %c = memref.load %g[] : memref<complex<f32>>; %r = complex.im %c : complex<f32> => f32";
  assert.match(lowered(`${global}\n${programOf("", body)}`), /@g\(\[1.5\S+ : f32, 2.0\S+ : f32\]\)/);
});

test("a buffer of indices is viewed as one of i64", () => {
  const body =
    "%m = arith.index_cast %a : memref<2xindex> to memref<2xi64>; %i = arith.constant 1 : index; %r = memref.load %m[%i] : memref<2xi64> => i64";
  assert.doesNotMatch(optimized(programOf("%a: memref<2xindex>", body), LOWER), /arith\.|memref\.|_cast/);
});

test("the body of a named op, and the subscripts of an affine op, stay as their verifiers want them", () => {
  const text = afterPasses(
    `func.func @main(%a: memref<2x2xi8>, %b: memref<2x2xi8>, %c: memref<i8>, %v: i8, %p: i1, %n: index) {
      linalg.contract indexing_maps = [affine_map<(i, j) -> (j, i)>, affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> ()>]
        ins(%a, %a : memref<2x2xi8>, memref<2x2xi8>) outs(%c : memref<i8>)
      scf.if %p {
        %one = arith.constant 1 : index
        %bit = arith.andi %n, %one : index
        affine.store %v, %b[0, symbol(%bit)] : memref<2x2xi8>
      }
      return
    }`,
    LOWER,
  );
  assert.match(text, /linalg.contract.*arith.andi/s);
});

test("an unranked result is cast back once its descriptor is filled in", () => {
  const body = `%one = arith.constant 0 : index; %two = arith.constant 2 : i8; memref.store %two, %s[%one] : memref<1xi8>
    %r = memref.reshape %a(%s) : (memref<2xi8>, memref<1xi8>) -> memref<*xi8>`;
  const text = afterPasses(programOf("%a: memref<2xi8>, %s: memref<1xi8>", body), "finalize-memref-to-llvm");
  assert.match(text, /llvm.cond_br.* to memref<\*xi8>/s);
});
