import {
  type ArgumentRef,
  anyOf,
  anyType,
  asScalar,
  confined,
  type Data,
  defineOp,
  forEachIndex,
  type IndexType,
  index,
  indexType,
  MemRefData,
  MemRefType,
  type OpParser,
  type OpPrinter,
  optional,
  poison,
  type Region,
  rankedMemRef,
  rankedTensor,
  ShapedData,
  sameItems,
  stringAttr,
  TensorType,
  typesOf,
  UndefinedBehavior,
  type Value,
  variadic,
  writes,
} from "../kit.ts";
import { parseCarried, printAssignments } from "../shared/loops.ts";
import { areFactsWhole, boundsAttr, factsOf, holds, parseFacts, printFacts } from "./facts.ts";

/** A contraction is a reduction in which some operand is used again along one of the dispatch's loops. */
export const DISPATCH_KINDS = ["map", "reduction", "contraction"] as const;
export type DispatchKind = (typeof DISPATCH_KINDS)[number];

/** `(%i < %n, %j < %m)` */
function parseLoops(p: OpParser): { counters: ArgumentRef[]; extents: Value[] } {
  const extents: Value[] = [];
  const counters = p.list("(", () => {
    const ref = p.operand();
    p.expect("<");
    extents.push(p.resolve(p.operand(), indexType));
    return { ref, type: indexType };
  });
  return { counters, extents };
}

function printLoops(p: OpPrinter, { body }: Region, extents: readonly Value[]): void {
  p.write("(");
  p.separated(extents, (extent, i) => p.print`${body.arguments[i]} < ${extent}`);
  p.write(")");
}

const shapeOf = (extents: readonly bigint[]): number[] => extents.map((extent) => Math.max(Number(extent), 0));
const counterTypes = (extents: readonly Value[]): IndexType[] => extents.map(() => indexType);

export const Dispatch = defineOp("tessera.dispatch", {
  summary: "Stores one element of a flat tensor or buffer for each iteration of independent loops",
  operands: { dest: anyOf([rankedTensor, rankedMemRef]), extents: variadic(index), factors: variadic(index) },
  attributes: {
    kind: confined(stringAttr, `whose value is ${DISPATCH_KINDS.join(", or ")}`, (kind) =>
      DISPATCH_KINDS.some((each) => each === kind),
    ),
    bounds: boundsAttr,
  },
  results: { result: optional(rankedTensor) },
  regions: { body: "oneBlock" },
  traits: ["recursiveEffects"],
  parse(p) {
    const kind = p.keyword();
    const { counters, extents } = parseLoops(p);
    p.expect("into");
    const ref = p.operand();
    const dest = p.resolve(ref, p.colonType());
    const facts = parseFacts(p);
    const body = p.region(counters);
    const result = dest.type instanceof TensorType ? dest.type : undefined;
    return { kind, extents, dest, ...facts, body, result, discardable: p.attrDict() };
  },
  print(p, view) {
    p.write(` ${view.kind} `);
    printLoops(p, view.body, view.extents);
    p.print` into ${view.dest} : ${view.dest.type}`;
    printFacts(p, view);
    p.write(" ");
    p.region(view.body, { entryArguments: false });
    p.attrDict(view.op, ["kind", "bounds", "operandSegmentSizes"]);
  },
  verify(view) {
    const { dest, result } = view;
    if (dest.type.rank !== 1) return "needs a destination of rank 1";
    if (result?.type !== (dest.type instanceof TensorType ? dest.type : undefined))
      return "needs a result of its destination's type if, and only if, that is a tensor";
    return !areFactsWhole(view) && "has bounds that do not match its factors";
  },
  verifyRegions({ dest, extents, body: { body } }) {
    if (!sameItems(typesOf(body.arguments), counterTypes(extents))) return "needs an index argument for each extent";
    return (
      Store.match(body.terminator)?.value.type !== dest.type.element &&
      "must end by storing an element of its destination"
    );
  },
  effects: ({ dest }) => (dest.type instanceof MemRefType ? [writes(dest)] : []),
  evaluate({ dest, extents, factors }, { bounds, body }, machine) {
    if (!factsOf({ factors, bounds }).every(holds)) throw new UndefinedBehavior("a fact of the dispatch does not hold");
    const written = dest instanceof MemRefData ? dest : MemRefData.holding(dest);
    forEachIndex(shapeOf(extents), (counters) => {
      const [value, address] = machine.run(body, counters.map(BigInt));
      if (address === poison) throw new UndefinedBehavior("the address is poison");
      written.store([Number(asScalar(address))], value);
    });
    return dest instanceof ShapedData ? written.snapshot() : undefined;
  },
});

export const Store = defineOp("tessera.store", {
  summary: "Gives a dispatch one element, and its place",
  operands: { value: anyType, address: index },
  traits: ["pure", "returnLike", "terminator"],
  parents: ["tessera.dispatch"],
  format: "$value `at` $address attr-dict `:` type($value)",
});

export const Reduce = defineOp("tessera.reduce", {
  summary: "Takes accumulators through each iteration of some loops. Sums, products and extrema may be reordered",
  operands: { extents: variadic(index), inits: variadic(anyType) },
  results: { results: variadic(anyType) },
  regions: { body: "oneBlock" },
  traits: ["recursiveEffects"],
  inferResults: ({ inits }) => typesOf(inits),
  parse(p) {
    const { counters, extents } = parseLoops(p);
    const { args, inits, types } = parseCarried(p, "from", "needs a type for each accumulator");
    const body = p.region([...counters, ...args]);
    return { extents, inits: p.resolveAll(inits, types), results: types, body, discardable: p.attrDict() };
  },
  print(p, { op, extents, inits, body }) {
    p.write(" ");
    printLoops(p, body, extents);
    printAssignments(p, " from", body.body.arguments.slice(extents.length), inits);
    p.print` -> (${typesOf(inits)}) `;
    p.region(body, { entryArguments: false });
    p.attrDict(op, ["operandSegmentSizes"]);
  },
  verifyRegions({ extents, inits, results, body: { body } }) {
    const types = typesOf(inits);
    if (extents.length === 0 || inits.length === 0) return "needs a loop and an accumulator";
    if (!sameItems(typesOf(body.arguments), [...counterTypes(extents), ...types]))
      return "needs an argument for each extent, and then for each init";
    const isSame = [results, body.terminator.operands].every((values) => sameItems(typesOf(values), types));
    return !(isSame && body.terminator.def === Yield) && "must yield and give the types of its inits";
  },
  evaluate({ extents, inits }, { body }, machine) {
    let accumulators: readonly Data[] = inits;
    forEachIndex(shapeOf(extents), (counters) => {
      accumulators = machine.run(body, [...counters.map(BigInt), ...accumulators]);
    });
    return accumulators;
  },
});

export const Yield = defineOp("tessera.yield", {
  summary: "Gives a reduction the next value of each accumulator, or ends a launch",
  operands: { values: variadic(anyType) },
  traits: ["pure", "returnLike", "terminator"],
  parents: ["tessera.reduce", "tessera.launch"],
  format: "attr-dict ($values^ `:` type($values))?",
});
