import { assertGives } from "./examples.ts";

/** `2xf32=1 2` has the type `tensor<2xf32>`. */
const typeOf = (tensor: string): string => `tensor<${tensor.split("=")[0]}>`;

/** A region that applies one op to its two arguments. */
export const applying = (op: string, element: string, result = element): string =>
  `{ ^bb0(%x: tensor<${element}>, %y: tensor<${element}>):
    %z = stablehlo.${op} %x, %y : (tensor<${element}>, tensor<${element}>) -> tensor<${result}>
    stablehlo.return %z : tensor<${result}> }`;

/** A program of one op, which is written up to its types, with operands %0, %1... An op's name alone stands for its generic form. */
export function programOf(op: string, inputs: readonly string[], results: readonly string[]): string {
  const operands = inputs.map((_, i) => `%${i}`);
  const names = results.map((_, i) => `%r${i}`);
  const types = results.map(typeOf);
  const written = op
    .replace(/^([\w.]+)(?=$| [{(][{ \w])/, (name) => `"${name}"(${operands})`)
    .replace(/^("?)(?!"?chlo)/, "$1stablehlo.");
  return `func.func @main(${inputs.map((input, i) => `%${i}: ${typeOf(input)}`)}) -> (${types}) {
    ${names} = ${written} : (${inputs.map(typeOf)}) -> (${types})
    return ${names} : ${types}
  }`;
}

/** An op, its operands and its results. */
export type Example = readonly [op: string, inputs: readonly string[], results: readonly string[], tolerance?: number];

export const assertExample = ([op, inputs, results, tolerance]: Example): Promise<void> =>
  assertGives(programOf(op, inputs, results), inputs, results, tolerance);
