// Generated MLIR of any size, in the shapes that stress a compiler in different ways.

export const lines = (count, line) => Array.from({ length: count }, (_, i) => line(i)).join("\n");
const INTEGER_OPS = ["addi", "muli", "subi", "xori", "andi"];

/** Scalar code with constants to fold, duplicates to merge and dead values. */
function scalarBody(ops) {
  const value = (i) => (i < 0 ? "%x" : `%v${i}`);
  const step = (i) => {
    if (i % 10 === 0) return `  ${value(i)} = arith.constant ${i % 97} : i32`;
    const from = i % 10 === 5 ? i - 1 : i;
    return `  ${value(i)} = arith.${INTEGER_OPS[from % 5]} ${value(from - 2)}, ${value(from - 1 - ((from * 7) % 13))} : i32`;
  };
  return `${lines(ops, step)}\n  return ${value(ops - 1)} : i32`;
}

const ROWS = "tensor<?x64xf32>";
const IDENTITY = "affine_map<(i, j) -> (i, j)>";

/** Eight ops: a product, and an elementwise op that also reads an earlier layer. */
const layer = (
  i,
) => `  %m${i} = linalg.matmul ins(${i === 0 ? "%x" : `%t${i - 1}`}, %w : ${ROWS}, tensor<64x64xf32>) outs(%x : ${ROWS}) -> ${ROWS}
  %t${i} = linalg.generic {indexing_maps = [${IDENTITY}, ${IDENTITY}], iterator_types = ["parallel", "parallel"]}
      ins(%m${i} : ${ROWS}) outs(${i < 2 ? "%x" : `%t${i - 2}`} : ${ROWS}) {
    ^bb0(%a: f32, %b: f32):
      %s = arith.addf %a, %b : f32
      %p = arith.mulf %s, %a : f32
      linalg.yield %p : f32
  } -> ${ROWS}`;

/** For each shape, a program of about `ops` ops. */
export const PROGRAMS = {
  "one function": (ops) => `func.func @main(%x: i32) -> i32 {\n${scalarBody(ops)}\n}\n`,
  "many functions": (ops) => lines(ops / 100, (i) => `func.func @f${i}(%x: i32) -> i32 {\n${scalarBody(98)}\n}`),
  "linalg layers": (ops) =>
    `func.func @main(%x: ${ROWS}, %w: tensor<64x64xf32>) -> ${ROWS} {\n${lines(ops / 8, layer)}\n  return %t${ops / 8 - 1} : ${ROWS}\n}\n`,
};

const ROW = "tensor<1x8xf32>";
const PART = "tensor<1x4xf32>";
const OPS_IN_UNIT = 32;
const SHARED = `%c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index`;

/** Something for every pass to do. It turns the row `from` into the row `%r<i>`. */
const unit = (i, from) => `  %a${i} = linalg.add ins(${from}, %x : ${ROW}, ${ROW}) outs(%x : ${ROW}) -> ${ROW}
  %g${i} = linalg.generic {indexing_maps = [${IDENTITY}, ${IDENTITY}], iterator_types = ["parallel", "parallel"]}
      ins(%a${i} : ${ROW}) outs(%x : ${ROW}) {
    ^bb0(%in: f32, %out: f32):
      %scale = arith.constant ${i % 97}.5 : f32
      %scaled = arith.mulf %in, %scale : f32
      linalg.yield %scaled : f32
  } -> ${ROW}
  %d${i} = tensor.dim %g${i}, %c1 : ${ROW}
  %h${i} = affine.apply affine_map<()[n] -> (n floordiv 2)>()[%d${i}]
  %s${i} = tensor.extract_slice %g${i}[0, %h${i}] [1, 4] [1, 1] : ${ROW} to ${PART}
  %m${i} = memref.alloc() : memref<8xf32>
  linalg.fill ins(%k : f32) outs(%m${i} : memref<8xf32>)
  %w${i} = memref.subview %m${i}[2] [4] [1] : memref<8xf32> to memref<4xf32, strided<[1], offset: 2>>
  %t${i} = scf.for %j = %c0 to %h${i} step %c1 iter_args(%sum = %k) -> f32 {
    %square = arith.mulf %k, %k : f32
    %loaded = memref.load %w${i}[%j] : memref<4xf32, strided<[1], offset: 2>>
    %taken = tensor.extract %s${i}[%c0, %j] : ${PART}
    %term = arith.addf %loaded, %taken : f32
    %product = arith.mulf %term, %square : f32
    %next = arith.addf %sum, %product : f32
    scf.yield %next : f32
  }
  memref.dealloc %m${i} : memref<8xf32>
  %p${i} = arith.cmpf ogt, %t${i}, %k : f32
  %v${i} = scf.if %p${i} -> f32 {
    %half = func.call @halve(%t${i}) : (f32) -> f32
    scf.yield %half : f32
  } else {
    scf.yield %k : f32
  }
  %r${i} = tensor.insert %v${i} into %g${i}[%c0, %c1] : ${ROW}`;

const HALVE = `func.func private @halve(%v: f32) -> f32 {
  %half = arith.constant 0.5 : f32
  %r = arith.mulf %v, %half : f32
  return %r : f32
}`;

const functionOf = (name, body, result) =>
  `func.func @${name}(%x: ${ROW}, %k: f32) -> ${ROW} {\n  ${SHARED}\n${body}\n  return ${result} : ${ROW}\n}`;
const chain = (first, count, from) => lines(count, (i) => unit(first + i, i === 0 ? from : `%r${first + i - 1}`));

/** Independent units on the same inputs, whose results are only added up at the end. */
function wide(units) {
  const total = (i) => (i < 0 ? "%x" : `%z${i}`);
  const sums = lines(units, (i) => `  ${total(i)} = arith.addf ${total(i - 1)}, %r${i} : ${ROW}`);
  return functionOf("main", `${lines(units, (i) => unit(i, "%x"))}\n${sums}`, total(units - 1));
}

const DEPTH = 100;

/** One chain of units, which runs down through nested loops. */
function deep(units) {
  const count = Math.ceil(units / DEPTH);
  const opened = lines(DEPTH, (level) => {
    const from = level === 0 ? "%x" : `%r${level * count - 1}`;
    const loop = `  %l${level} = scf.for %i${level} = %c0 to %trips step %c1 iter_args(%in${level} = ${from}) -> ${ROW} {`;
    return `${loop}\n${chain(level * count, count, `%in${level}`)}`;
  });
  const closed = lines(
    DEPTH,
    (i) => `  scf.yield ${i === 0 ? `%r${DEPTH * count - 1}` : `%l${DEPTH - i}`} : ${ROW}\n  }`,
  );
  const trips = "  %whole = arith.fptosi %k : f32 to i32\n  %trips = arith.index_cast %whole : i32 to index";
  return functionOf("main", `${trips}\n${opened}\n${closed}`, "%l0");
}

/** Programs of many dialects, of about `ops` ops. */
export const MIXED_PROGRAMS = {
  wide: (ops) => `${HALVE}\n${wide(Math.round(ops / OPS_IN_UNIT))}\n`,
  deep: (ops) => `${HALVE}\n${deep(Math.round(ops / OPS_IN_UNIT))}\n`,
  "many functions": (ops) =>
    `${HALVE}\n${lines(Math.round(ops / OPS_IN_UNIT / 3), (i) => functionOf(`f${i}`, chain(3 * i, 3, "%x"), `%r${3 * i + 2}`))}\n`,
};
