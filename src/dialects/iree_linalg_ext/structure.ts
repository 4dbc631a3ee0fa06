import {
  type AnyView,
  affineMapAttr,
  arrayOf,
  defineOp,
  type Effect,
  i64Attr,
  index,
  type MemRefData,
  type Operation,
  type RankedType,
  rankedTensor,
  type ShapedData,
  type Value,
  variadic,
} from "../kit.ts";
import { type InsAndOuts, type InsAndOutsData, insAndOuts, yieldOp } from "../shared/ins-and-outs.ts";

export const Yield = yieldOp("iree_linalg_ext");

export const Index = defineOp("iree_linalg_ext.index", {
  summary: "The position of the enclosing op in one of its loops",
  attributes: { dim: i64Attr },
  results: { result: index },
  traits: ["pure"],
  format: "$dim attr-dict `:` type($result)",
  evaluate: (_, { dim }, machine) => BigInt(machine.iteration[dim] ?? 0),
});

export const indexingMaps = arrayOf(affineMapAttr, "AffineMap array attribute");

/** The format `keyword(%a, %b : types)`. An operand whose name ends with `?` may be left out. */
export function operandList(keyword: string, ...names: string[]): string {
  const each = (spell: (variable: string) => string): string =>
    names
      .map((name, i) => {
        const item = `${i > 0 ? "`,` " : ""}${spell(`$${name.replace("?", "")}`)}`;
        return name.endsWith("?") ? `(${item}^)?` : item;
      })
      .join(" ");
  return `\`${keyword}\` \`(\` ${each(String)} \`:\` ${each((variable) => `type(${variable})`)} \`)\``;
}

const present = <T>(items: readonly (T | undefined)[]): T[] => items.filter((item) => item !== undefined);

type Operands<T> = readonly (T | undefined)[];

/** An op's named operands as the lists that the shared checks take. */
export const listed = (
  op: Operation,
  inputs: Operands<Value<RankedType>>,
  outputs: Operands<Value<RankedType>>,
): InsAndOuts => ({
  op,
  inputs: present(inputs),
  outputs: present(outputs),
});

export const listedData = (
  inputs: Operands<ShapedData | MemRefData>,
  outputs: Operands<ShapedData | MemRefData>,
): InsAndOutsData => ({
  inputs: present(inputs),
  outputs: present(outputs),
});

/** What an op has whose outputs are the operands `names`: tensors that it gives results for, or buffers that it writes. */
export function writingTo(...names: string[]): Writing {
  const outputsOf = ({ op }: AnyView): Value[] =>
    op.def.operandGroups.list.flatMap(({ name }, group) => (names.includes(name) ? op.def.operandsOf(op, group) : []));
  return {
    results: { results: variadic(rankedTensor) },
    traits: ["recursiveEffects"],
    effects: (view) => insAndOuts.effects({ op: view.op, outputs: outputsOf(view) }),
    destinations: outputsOf,
  };
}

interface Writing extends Pick<typeof insAndOuts, "results" | "traits"> {
  effects(view: AnyView): Effect[];
  destinations(view: AnyView): Value[];
}
