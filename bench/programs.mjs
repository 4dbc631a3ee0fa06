// Generated MLIR of any size, in the shapes that stress a compiler in different ways.

const lines = (count, line) => Array.from({ length: count }, (_, i) => line(i)).join("\n");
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
