// How LLVM 24, which IREE is built on, writes the ops that MLIR 22 also has. Both forms are always read.
import { type Attribute, DictionaryAttr, IntegerAttr, UnitAttr } from "../ir/attributes.ts";
import { type AnyOpDef, SEGMENT_SIZES } from "../ir/op-definition.ts";
import type { Operation } from "../ir/operation.ts";
import { perDefinition } from "../ir/per-definition.ts";

/** `alignment = 8`, `alignment(8)`, `offsets = [0], strides = [1]`, or a keyword of its own. */
export type ClauseStyle = "assigned" | "called" | "listed" | "keyword";

export interface NewerForm {
  /** The attributes that have left the dictionary, and are written in its place in this order. */
  readonly clauses: readonly string[];
  readonly style: ClauseStyle;
  /** The inherent attributes that MLIR 22 lacks. */
  readonly added: readonly string[];
}

/** Where the `nneg` flag of an unsigned cast is kept, since 22's ops have no place for it. */
export const NON_NEGATIVE = "arith.nneg";

const form = (style: ClauseStyle, clauses: string[], added: string[] = []): NewerForm => ({ style, clauses, added });
const adding = (...added: string[]): NewerForm => form("keyword", [], added);

const FORMS: readonly [names: RegExp, form: NewerForm][] = [
  [/^affine\.(vector_)?(load|store)$/, adding("alignment")],
  [/^affine\.dma_start$/, adding("dst_map", "src_map", "tag_map")],
  [/^affine\.dma_wait$/, adding("tag_map")],
  [/^(arith\.(add|sub|mul|div)f|math\.fma)$/, form("keyword", ["roundingmode", "fastmath"], ["roundingmode"])],
  [/^arith\.(extui|uitofp|index_castui)$/, form("keyword", ["nonNeg"], ["nonNeg"])],
  [/^(builtin\.module|func\.func)$/, adding("dlti")],
  [/^memref\.(alloca?|realloc|global)$/, form("assigned", ["alignment"])],
  [/^memref\.load$/, form("called", ["alignment", "nontemporal", "invariant"], ["invariant"])],
  [/^memref\.store$/, form("called", ["alignment", "nontemporal"])],
  [/^scf\.parallel$/, adding("unsignedCmp")],
  [/^vector\.(load|store)$/, form("assigned", ["alignment", "nontemporal"])],
  [/^vector\.(masked(load|store)|expandload|compressstore|gather|scatter)$/, form("assigned", ["alignment"])],
  [/^vector\.contract$/, adding("fastmath")],
  [/^vector\.multi_reduction$/, form("keyword", ["fastmath"], ["fastmath"])],
  [/^vector\.extract_strided_slice$/, form("listed", ["offsets", "sizes", "strides"])],
  [/^vector\.insert_strided_slice$/, form("listed", ["offsets", "strides"])],
  [/^vector\.scan$/, form("listed", ["reduction_dim", "inclusive"])],
];

export const newerFormOf: (def: AnyOpDef) => NewerForm = perDefinition(
  ({ name }) => FORMS.find(([names]) => names.test(name))?.[1] ?? adding(),
);

export const UNSUPPORTED_ROUNDING = "only the rounding mode to_nearest_even is supported on this op";
export const UNSUPPORTED_BOUNDS = "unsigned bounds are not supported on this op";

/** `attributes` with one that MLIR 22 lacks, or else why the op cannot be read. Mere hints are left out. */
export function withAdded(attributes: DictionaryAttr, name: string, value: Attribute): DictionaryAttr | string {
  switch (name) {
    case "fastmath":
    case "invariant":
      return attributes;
    case "roundingmode":
      return value instanceof IntegerAttr && value.value === 0n ? attributes : UNSUPPORTED_ROUNDING;
    case "unsignedCmp":
      return UNSUPPORTED_BOUNDS;
    case "nonNeg":
      return attributes.with(NON_NEGATIVE, UnitAttr.instance);
    default:
      return attributes.with(name, value);
  }
}

/** The discardable attributes of an op that was written with `attributes`, and had `given` as its properties. */
export function withAddedProperties(
  def: AnyOpDef,
  attributes: DictionaryAttr,
  given: Attribute | undefined,
): DictionaryAttr | string {
  // 24 shows sizes for this op's operand groups, though they follow from the operands.
  let all: DictionaryAttr | string =
    def.name === "linalg.unpack" ? attributes.with(SEGMENT_SIZES, undefined) : attributes;
  for (const name of newerFormOf(def).added) {
    const value = given instanceof DictionaryAttr && given.get(name);
    if (value && typeof all !== "string") all = withAdded(all, name, value);
  }
  return all;
}

const IREE_DIALECT = /^(util|flow|hal|stream|check|iree_\w+)$/;

/** Whether `top` holds ops of IREE. No MLIR 22 tool can read it then, so it is written for IREE's tools. */
export function isForIree(top: Operation): boolean {
  const used = new Set<AnyOpDef>();
  top.walk(({ def }) => used.add(def));
  return [...used].some(({ dialect, isRegistered }) => isRegistered && IREE_DIALECT.test(dialect));
}
