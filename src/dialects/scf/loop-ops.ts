import {
  anyType,
  bool,
  constantInt,
  type Data,
  defineOp,
  IntegerType,
  indexType,
  normalizer,
  type Operation,
  opError,
  poison,
  type Region,
  signlessIntegerOrIndex,
  type Type,
  typesOf,
  UndefinedBehavior,
  unitAttr,
  type Verdict,
  variadic,
} from "../kit.ts";
import {
  countedLoop,
  countedLoopFlow,
  parseCarried,
  printAssignments,
  tripsBetween,
  verifyLoop,
} from "../shared/loops.ts";
import { type KnownInteger, verifyRegionFlow } from "../shared/region-flow.ts";
import { isWellDefined } from "./well-defined.ts";

/** The operands of an `scf.for` that come before its inits. */
export const FOR_CONTROL_COUNT = 3;

/** How often an `scf.for` with these sign-extended bounds runs. */
function tripsOf(op: Operation, bounds: readonly bigint[]): bigint | undefined {
  const { unsignedCmp, step } = For.view(op);
  const width = step.type instanceof IntegerType ? step.type.width : 64;
  const [lower, upper, stride] = unsignedCmp ? bounds.map((bound) => BigInt.asUintN(width, bound)) : bounds;
  return tripsBetween(lower, upper, stride);
}

/** How often an `scf.for` runs, if its bounds tell. */
export function forTripCount(op: Operation, known: KnownInteger = constantInt): bigint | undefined {
  if (op.operand(0) === op.operand(1)) return 0n;
  const [lower, upper, step] = op.uses.slice(0, FOR_CONTROL_COUNT).map(({ value }) => known(value));
  // Zero stands for an unknown step: it gives a count only if the range is empty.
  return lower === undefined || upper === undefined ? undefined : tripsOf(op, [lower, upper, step ?? 0n]);
}

/** The trip count of a loop that is about to run. */
export function checkedTrips(trips: bigint | undefined): bigint {
  if (trips === undefined) throw new UndefinedBehavior("the step is not positive");
  return trips;
}

export const For = defineOp("scf.for", {
  summary: "Counts from a lower bound up to an upper bound, carrying values between iterations",
  operands: {
    lowerBound: signlessIntegerOrIndex,
    upperBound: signlessIntegerOrIndex,
    step: signlessIntegerOrIndex,
    initArgs: variadic(anyType),
  },
  attributes: { unsignedCmp: unitAttr },
  results: { results: variadic(anyType) },
  regions: { region: "oneBlock" },
  traits: ["allocationScope", "recursiveEffects"],
  implicitTerminator: "scf.yield",
  sameTypes: [["lowerBound", "upperBound", "step"]],
  inferResults: ({ initArgs }) => typesOf(initArgs),
  parse(p) {
    const unsignedCmp = p.eat("unsigned");
    const inductionVar = p.operand();
    const bounds = ["=", "to", "step"].map((word) => {
      p.expect(word);
      return p.operand();
    });
    const { args, inits, types } = parseCarried(
      p,
      "iter_args",
      "mismatch in number of loop-carried values and defined values",
    );
    const type: Type = p.eat(":") ? p.type() : indexType;
    const region = p.ensureTerminator(p.region([{ ref: inductionVar, type }, ...args]));
    const [lowerBound, upperBound, step] = p.resolveAll(bounds, type);
    const initArgs = p.resolveAll(inits, types);
    return { lowerBound, upperBound, step, initArgs, unsignedCmp, results: types, region, discardable: p.attrDict() };
  },
  print(p, { op, lowerBound, upperBound, step, initArgs, unsignedCmp, region }) {
    const [inductionVar, ...iterArgs] = region.body.arguments;
    p.print`${unsignedCmp ? " unsigned" : ""} ${inductionVar} = ${lowerBound} to ${upperBound} step ${step}`;
    printAssignments(p, " iter_args", iterArgs, initArgs);
    if (initArgs.length > 0) p.print` -> (${typesOf(initArgs)})`;
    p.write(" ");
    if (step.type !== indexType) p.print` : ${step.type} `;
    p.region(region, { entryArguments: false, terminators: initArgs.length > 0 });
    p.attrDict(op, ["unsignedCmp"]);
  },
  verify: ({ initArgs, results }) =>
    initArgs.length !== results.length && "mismatch in number of loop-carried values and defined values",
  verifyRegions: (view) =>
    verifyLoop(view) ||
    verifyRegionFlow(view) ||
    (view.region.body.arguments[0]?.type !== view.step.type &&
      "expected induction variable to be same type as bounds and step"),
  // With any other step, the induction variable could overflow.
  speculatable: ({ lowerBound, upperBound, step }) =>
    constantInt(step) === 1n && isWellDefined(lowerBound) && isWellDefined(upperBound),
  loop: ({ op }) => countedLoop(op, op.uses.slice(FOR_CONTROL_COUNT)),
  regionFlow: ({ op }) =>
    countedLoopFlow(op, countedLoop(op, op.uses.slice(FOR_CONTROL_COUNT)), (known) => forTripCount(op, known)),
  evaluate({ lowerBound, upperBound, step, initArgs }, view, machine) {
    const wrap = normalizer(view.step.type);
    const trips = checkedTrips(tripsOf(view.op, [lowerBound, upperBound, step]));
    let carried: readonly Data[] = initArgs;
    for (let trip = 0n; trip < trips; trip++)
      carried = machine.run(view.region, [wrap(lowerBound + trip * step), ...carried]);
    return carried;
  },
});

export const Condition = defineOp("scf.condition", {
  summary: "Decides whether an `scf.while` goes on, and passes values to its body or results",
  operands: { condition: bool, args: variadic(anyType) },
  traits: ["pure", "returnLike", "terminator"],
  parents: ["scf.while"],
  format: "`(` $condition `)` attr-dict ($args^ `:` type($args))?",
});

function verifyEndsWith(op: Operation, { body: { last } }: Region, name: string, terminator: string): Verdict {
  if (last?.name === terminator) return undefined;
  const note = { message: "terminator here", location: last?.location };
  return opError(op, `expects the '${name}' region to terminate with '${terminator}'`, note);
}

export const While = defineOp("scf.while", {
  summary: "Runs `before`, and then `after` and `before` again for as long as the condition holds",
  operands: { inits: variadic(anyType) },
  results: { results: variadic(anyType) },
  regions: { before: "oneBlock", after: "oneBlock" },
  traits: ["recursiveEffects", "singleBlock"],
  parse(p) {
    const assignments = p.at("(") ? p.assignments() : [];
    const typeStart = p.offset;
    p.expect(":");
    const { inputs, results } = p.functionType();
    if (inputs.length !== assignments.length)
      p.failOp(
        `expected as many input types as operands (expected ${assignments.length} got ${inputs.length})`,
        typeStart,
      );
    const inits = assignments.map(({ value }, i) => p.resolve(value, inputs[i]));
    const before = p.region(assignments.map(({ name }, i) => ({ ref: name, type: inputs[i] })));
    p.expect("do");
    return { inits, results, before, after: p.region(), discardable: p.attrDictWithKeyword() };
  },
  print(p, { op, inits, results, before, after }) {
    printAssignments(p, " ", before.body.arguments, inits);
    p.write(" : ");
    p.functionType(typesOf(inits), typesOf(results));
    p.write(" ");
    p.region(before, { entryArguments: false });
    p.write(" do ");
    p.region(after);
    p.attrDict(op, [], true);
  },
  verify: ({ op, before, after }) =>
    verifyEndsWith(op, before, "before", "scf.condition") || verifyEndsWith(op, after, "after", "scf.yield"),
  verifyRegions: verifyRegionFlow,
  loop: ({ op, before, after }) => ({
    regions: op.regions,
    inductionVars: [],
    inits: op.uses,
    iterArgs: before.body.arguments,
    yielded: after.body.terminator.uses,
  }),
  regionFlow({ op, before, after }) {
    const [test, repeat] = [before.body.terminator, after.body.terminator];
    const onward = { from: test, sources: test.uses.slice(1) };
    return [
      { from: op, to: before, sources: op.uses, targets: before.body.arguments },
      { ...onward, targets: op.results, mayBeTaken: (known) => !known(test.operand(0)) },
      { ...onward, to: after, targets: after.body.arguments, mayBeTaken: (known) => known(test.operand(0)) !== 0n },
      { from: repeat, to: before, sources: repeat.uses, targets: before.body.arguments },
    ];
  },
  evaluate({ inits }, { before, after }, machine) {
    for (let carried = inits; ; ) {
      const [goesOn, ...values] = machine.run(before, carried);
      if (goesOn === poison) throw new UndefinedBehavior("the condition is poison");
      if (!goesOn) return values;
      carried = machine.run(after, values);
    }
  },
});
