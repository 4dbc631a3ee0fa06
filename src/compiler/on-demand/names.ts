// Apart from the loaders, so that a bundle can tell that it needs one of these dialects without holding it.
import { dialectsMentioned } from "../../dialects/mentioned.ts";
import type { Operation } from "../../ir/operation.ts";
import { Source } from "../../ir/source.ts";
import { ComplexType, elementOf } from "../../ir/types.ts";
import { isBytecode } from "../../syntax/bytecode/encoding.ts";

/** The dialects that load only when a program uses them. The compiler lowers them in this order. */
export const ON_DEMAND_NAMES = [
  // One a line, each with an entry in loaders.ts.
  "transform",
  "sdy",
  "vhlo",
  "chlo",
  "stablehlo",
  "torch",
  "torch_c",
  "util",
  "flow",
  "stream",
  "hal",
  "iree_codegen",
  "iree_cpu",
  "iree_encoding",
  "iree_gpu",
  "iree_linalg_ext",
  "iree_tensor_ext",
  "tosa",
  "quant",
  "complex",
  "llvm",
] as const;

export type OnDemandName = (typeof ON_DEMAND_NAMES)[number];

function dialectsUsedBy(module: Operation): string[] {
  const names = new Set<string>();
  module.walk((op) => {
    names.add(op.def.dialect);
    const values = [...op.results, ...op.regions.flatMap(({ entry }) => entry?.arguments ?? [])];
    if (values.some(({ type }) => elementOf(type) instanceof ComplexType)) names.add("complex");
  });
  return [...names];
}

/** The on-demand dialects that a program may use, before or after it is parsed. */
export function onDemandNamesIn(program: Source | Operation): OnDemandName[] {
  const names =
    program instanceof Source
      ? // Bytecode has a number for the complex type, and no name.
        [...dialectsMentioned(program, ON_DEMAND_NAMES), ...(isBytecode(program) ? ["complex"] : [])]
      : dialectsUsedBy(program);
  return ON_DEMAND_NAMES.filter((name) => names.includes(name));
}
