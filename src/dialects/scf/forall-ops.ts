import {
  ArrayAttr,
  anyType,
  Block,
  type BlockArgument,
  type Builder,
  DenseArrayAttr,
  DialectAttr,
  DYNAMIC,
  defineOp,
  type Inputs,
  i64,
  i64ArrayAttr,
  index,
  indexType,
  type OperandRef,
  type Operation,
  type OpParser,
  type OpPrinter,
  opError,
  optionalAttr,
  plainError,
  rankedTensor,
  rawKind,
  required,
  type ShapedData,
  typesOf,
  type Value,
  type Verdict,
  type View,
  variadic,
} from "../kit.ts";
import { parseCarried, printAssignments } from "../shared/loops.ts";
import { constantOfMixed, joinMixed, mixedListDirective, parseMixedList, splitMixed } from "../shared/mixed.ts";
import { type Dimension, forEachPoint } from "./parallel-ops.ts";

export const InParallel = defineOp("scf.forall.in_parallel", {
  summary: "Ends an iteration of `scf.forall` with its updates of the shared tensors",
  regions: { region: "oneBlock" },
  traits: ["pure", "returnLike", "terminator", "graphRegions", "noTerminator", "singleBlock"],
  parents: ["scf.forall"],
  parse(p) {
    const region = p.region();
    if (region.isEmpty) region.insert(new Block());
    return { region, discardable: p.attrDict() };
  },
  print(p, { op, region }) {
    p.write(" ");
    p.region(region, { entryArguments: false });
    p.attrDict(op);
  },
  verify: ({ region }) =>
    region.body.ops.some((inner) => !inner.def.spec.parallelUpdate) && "expected only ParallelCombiningOpInterface ops",
  verifyRegions({ op, region }) {
    const shared = op.parentOp?.ask("loop")?.iterArgs ?? [];
    const stray = region.body.ops.find((inner) => !shared.some((each) => each === inner.ask("parallelUpdate")?.dest));
    return stray && opError(stray, "may only insert into an output block argument");
  },
});

const boundList = mixedListDirective("(");

/** The attribute and the operands that hold the lower bounds, the upper bounds and the steps. */
const BOUND_PARTS = [
  ["staticLowerBound", "dynamicLowerBound"],
  ["staticUpperBound", "dynamicUpperBound"],
  ["staticStep", "dynamicStep"],
] as const;

/** `in (uppers)` or `= (lowers) to (uppers) step (steps)` */
function parseBounds(p: OpParser, rank: number): [OperandRef[], DenseArrayAttr][] {
  const all = (implied: number): [OperandRef[], DenseArrayAttr] => [
    [],
    DenseArrayAttr.ofIntegers(i64, new Array(rank).fill(implied)),
  ];
  if (p.eat("in")) return [all(0), parseMixedList(p, "("), all(1)];
  return ["=", "to", "step"].map((word) => {
    p.expect(word);
    return parseMixedList(p, "(");
  });
}

function printBounds(p: OpPrinter, view: ForallView): void {
  const isNormalized = forallDimensions(view).every(
    ({ lower, step }) => constantOfMixed(lower) === 0 && constantOfMixed(step) === 1,
  );
  for (const [i, word] of (isNormalized ? [undefined, "in"] : ["=", "to", "step"]).entries()) {
    if (!word) continue;
    const [statics, dynamics] = BOUND_PARTS[i];
    p.write(` ${word} `);
    boundList.print(p, view[dynamics], view.op.attribute(statics));
  }
}

/** Whether `forallDimensions` loses no bits of the static bounds, so that they can be written back. */
export function hasExactBounds(view: ForallView): boolean {
  return BOUND_PARTS.every(([statics]) =>
    view[statics].every((each) => each === DYNAMIC || Number.isSafeInteger(each)),
  );
}

function verifyBounds(
  { op, staticLowerBound }: ForallView,
  name: string,
  statics: readonly number[],
  dynamics: readonly Value[],
): Verdict {
  const rank = staticLowerBound.length;
  if (statics.length !== rank) return plainError(op, `expected ${rank} ${name} values, got ${statics.length}`);
  const expected = statics.filter((each) => each === DYNAMIC).length;
  return expected !== dynamics.length && plainError(op, `expected ${expected} dynamic ${name} values`);
}

function verifyForall(view: ForallView): Verdict {
  const { op, results, outputs, mapping, region, staticLowerBound } = view;
  const [rank, args] = [staticLowerBound.length, region.body.arguments];
  if (results.length !== outputs.length)
    return `produces ${results.length} results, but has only ${outputs.length} outputs`;
  if (args.length !== rank + outputs.length) return `region expects ${rank} arguments`;
  const notIndex = args.slice(0, rank).find(({ type }) => type !== indexType);
  if (notIndex) return `expects ${notIndex.index}-th block argument to be an index`;
  const i = outputs.findIndex(({ type }, at) => type !== args[rank + at].type);
  if (i >= 0) return `type mismatch between ${i}-th output and corresponding block argument`;
  if (mapping?.items.length && mapping.items.filter((item) => !String(item).includes(".mask<")).length !== rank)
    return "mapping attribute size must match op rank";
  const wrong = results.find(({ type }, at) => type !== outputs[at].type);
  return (
    verifyBounds(view, "lower bound", staticLowerBound, view.dynamicLowerBound) ||
    verifyBounds(view, "upper bound", view.staticUpperBound, view.dynamicUpperBound) ||
    verifyBounds(view, "step", view.staticStep, view.dynamicStep) ||
    (wrong &&
      `expected type of operand #${op.operandCount - outputs.length + wrong.index} ('${outputs[wrong.index].type}') to match type of corresponding result ('${wrong.type}')`)
  );
}

const forallSlots = {
  operands: {
    dynamicLowerBound: variadic(index),
    dynamicUpperBound: variadic(index),
    dynamicStep: variadic(index),
    outputs: variadic(rankedTensor),
  },
  attributes: {
    staticLowerBound: i64ArrayAttr,
    staticUpperBound: i64ArrayAttr,
    staticStep: i64ArrayAttr,
    mapping: optionalAttr(
      rawKind(ArrayAttr, "Device Mapping array attribute", ({ items }) =>
        items.every((item) => item instanceof DialectAttr),
      ),
    ),
  },
  results: { results: variadic(anyType) },
  regions: { region: "oneBlock" },
  successors: {},
} as const;

export type ForallView = View<typeof forallSlots>;

export function forallDimensions(view: ForallView): Dimension[] {
  const upper = joinMixed(view.staticUpperBound, view.dynamicUpperBound);
  const step = joinMixed(view.staticStep, view.dynamicStep);
  return joinMixed(view.staticLowerBound, view.dynamicLowerBound).map((lower, i) => ({
    lower,
    upper: upper[i],
    step: step[i],
  }));
}

/** The operands and attributes that hold `dimensions`. */
export function forallBounds(
  dimensions: readonly Dimension[],
): Omit<Inputs<typeof forallSlots>, "outputs" | "mapping"> {
  const [lower, upper, step] = (["lower", "upper", "step"] as const).map((part) =>
    splitMixed(dimensions.map((dimension) => dimension[part])),
  );
  return {
    dynamicLowerBound: lower.dynamics,
    dynamicUpperBound: upper.dynamics,
    dynamicStep: step.dynamics,
    staticLowerBound: lower.statics,
    staticUpperBound: upper.statics,
    staticStep: step.statics,
  };
}

export function sharedArguments({ region, staticStep }: ForallView): BlockArgument[] {
  return region.body.arguments.slice(staticStep.length);
}

export function updatesIn({ region }: ForallView): Operation[] {
  return region.body.terminator.regions[0].body.ops;
}

/** Moves the body to where `b` is, as the iteration at `indices`, and gives `shared` with that iteration's updates. */
export function inlineIteration(
  b: Builder,
  loop: ForallView,
  indices: readonly Value[],
  shared: readonly Value[],
): Value[] {
  const { body } = loop.region;
  const { terminator } = body;
  const updates = updatesIn(loop).flatMap((op) => op.ask("parallelUpdate") ?? []);
  const results = [...shared];
  body.inlineInto(b.block, b.anchor, [...indices, ...loop.outputs]);
  for (const { dest, build } of updates) {
    const at = dest.index - indices.length;
    results[at] = build(b, results[at]);
  }
  terminator.erase();
  return results;
}

export const Forall = defineOp("scf.forall", {
  summary: "A box of iterations that run at once, each writing its own part of shared tensors",
  ...forallSlots,
  traits: ["allocationScope", "recursiveEffects"],
  implicitTerminator: "scf.forall.in_parallel",
  inferResults: ({ outputs }) => typesOf(outputs),
  parse(p) {
    const inductionVars = p.list("(", () => p.argument(indexType));
    const bounds = parseBounds(p, inductionVars.length);
    const [dynamicLowerBound, dynamicUpperBound, dynamicStep] = bounds.map(([refs]) => p.resolveAll(refs, indexType));
    const { args, inits, types } = parseCarried(p, "shared_outs", "mismatch between out operands and types");
    const outputs = p.resolveAll(inits, types);
    const region = p.ensureTerminator(p.region([...inductionVars, ...args]));
    const updates = InParallel.match(region.last?.last)?.region;
    if (updates?.isEmpty) updates.insert(new Block());
    const discardable = BOUND_PARTS.reduce((all, [name], i) => all.with(name, bounds[i][1]), p.attrDict());
    return { dynamicLowerBound, dynamicUpperBound, dynamicStep, outputs, results: types, region, discardable };
  },
  print(p, view) {
    const { op, outputs, region } = view;
    p.print` (${region.body.arguments.slice(0, view.staticStep.length)})`;
    printBounds(p, view);
    printAssignments(p, " shared_outs", sharedArguments(view), outputs);
    p.write(" ");
    if (outputs.length > 0) p.print`-> (${typesOf(outputs)}) `;
    p.region(region, { entryArguments: false, terminators: outputs.length > 0 });
    p.attrDict(op, ["staticLowerBound", "staticUpperBound", "staticStep"]);
  },
  verify: verifyForall,
  loop: ({ op, outputs, staticStep, region: { body } }) => ({
    regions: op.regions,
    inductionVars: body.arguments.slice(0, staticStep.length),
    inits: op.uses.slice(op.operandCount - outputs.length),
    iterArgs: body.arguments.slice(staticStep.length),
  }),
  destinations: ({ outputs }) => outputs,
  evaluate(args, view, machine) {
    const { region, staticLowerBound, staticUpperBound, staticStep } = view;
    const updates = updatesIn(view).map((op) => required(op.ask("parallelUpdate"), "parallel update"));
    const results: ShapedData[] = [...args.outputs];
    forEachPoint(
      joinMixed(staticLowerBound, args.dynamicLowerBound).map(BigInt),
      joinMixed(staticUpperBound, args.dynamicUpperBound).map(BigInt),
      joinMixed(staticStep, args.dynamicStep).map(BigInt),
      (point) => {
        machine.run(region, [...point, ...args.outputs]);
        for (const update of updates) {
          const at = update.dest.index - point.length;
          results[at] = update.apply(results[at], machine);
        }
      },
    );
    return results;
  },
});
