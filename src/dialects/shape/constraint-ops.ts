import {
  allDefined,
  anyType,
  bool,
  constantBool,
  defineOp,
  IntegerAttr,
  producer,
  stringAttr,
  typesOf,
  UndefinedBehavior,
  type Value,
  variadic,
} from "../kit.ts";
import { alternativesFlow, verifyRegionFlow } from "../shared/region-flow.ts";
import { broadcastExtents, constantExtents, type Extents, statedSizes } from "./meaning.ts";
import { allEqual, broadcastability, equality, SHAPES_FORMAT, ShapeOf } from "./shape-ops.ts";
import { shapeOrExtents, witness, witnessType } from "./types.ts";

// At run time a witness is 1 or 0, and relying on one that is 0 is undefined behaviour.

const PASSING = IntegerAttr.bool(true);

/** The extents of a constant shape, or of a ranked value's, with `DYNAMIC` for those that are unknown. */
function staticExtents(shape: Value): Extents | undefined {
  return statedSizes(producer(shape, ShapeOf)?.arg.type)?.map(BigInt) ?? constantExtents(shape);
}

export const CstrBroadcastable = defineOp("shape.cstr_broadcastable", {
  summary: "Requires that shapes broadcast",
  operands: { shapes: variadic(shapeOrExtents) },
  results: { result: witness },
  traits: ["commutative"],
  format: SHAPES_FORMAT,
  verify: ({ shapes }) => shapes.length < 2 && "required at least 2 input shapes",
  fold({ shapes }) {
    if (shapes.filter((shape) => constantExtents(shape)?.length !== 0).length < 2) return PASSING;
    const known = allDefined(shapes.map(staticExtents));
    return known && broadcastExtents(...known) && PASSING;
  },
  evaluate: broadcastability.evaluate,
});

export const CstrEq = defineOp("shape.cstr_eq", {
  summary: "Requires that shapes are equal",
  operands: { shapes: variadic(shapeOrExtents) },
  results: { result: witness },
  traits: ["commutative"],
  format: SHAPES_FORMAT,
  fold({ shapes }) {
    const known = allDefined(shapes.map(constantExtents));
    return known && allEqual(...known) && PASSING;
  },
  evaluate: equality.evaluate,
});

export const CstrRequire = defineOp("shape.cstr_require", {
  summary: "Requires that a condition holds",
  operands: { pred: bool },
  attributes: { msg: stringAttr },
  results: { result: witness },
  format: "$pred `,` $msg attr-dict",
  fold({ pred }) {
    const holds = constantBool(pred);
    return holds !== undefined && IntegerAttr.bool(holds);
  },
  evaluate: ({ pred }) => BigInt(pred !== 0n),
});

export const AssumingAll = defineOp("shape.assuming_all", {
  summary: "The witness that all of several constraints hold",
  operands: { inputs: variadic(witness) },
  results: { result: witness },
  traits: ["commutative", "pure"],
  format: "$inputs attr-dict",
  verify: ({ inputs }) => inputs.length === 0 && "no operands specified",
  fold({ inputs }) {
    const known = inputs.map(constantBool);
    return known.includes(false) ? IntegerAttr.bool(false) : known.every(Boolean) && PASSING;
  },
  evaluate: ({ inputs }) => BigInt(!inputs.includes(0n)),
});

export const Assuming = defineOp("shape.assuming", {
  summary: "Runs a region that relies on a constraint",
  operands: { witness },
  results: { results: variadic(anyType) },
  regions: { doRegion: "oneBlock" },
  traits: ["recursiveEffects"],
  implicitTerminator: "shape.assuming_yield",
  parse: (p) => ({
    witness: p.resolve(p.operand(), witnessType),
    results: p.optionalArrowTypes(),
    doRegion: p.ensureTerminator(p.region()),
    discardable: p.attrDict(),
  }),
  print(p, { op, witness, results, doRegion }) {
    p.print` ${witness} `;
    if (results.length > 0) p.print`-> (${typesOf(results)}) `;
    p.region(doRegion, { entryArguments: false, terminators: results.length > 0 });
    p.attrDict(op);
  },
  verify: ({ doRegion }) => doRegion.body.arguments.length > 0 && "region should have no arguments",
  verifyRegions: verifyRegionFlow,
  regionFlow: ({ op }) => alternativesFlow(op),
  evaluate({ witness }, { doRegion }, machine) {
    if (witness === 0n) throw new UndefinedBehavior("the constraint that it relies on fails");
    return machine.run(doRegion, []);
  },
});

export const HAND_OVER_FORMAT = "attr-dict ($values^ `:` type($values))?";

export const AssumingYield = defineOp("shape.assuming_yield", {
  summary: "Gives the results of `shape.assuming`",
  operands: { values: variadic(anyType) },
  traits: ["pure", "returnLike", "terminator"],
  parents: ["shape.assuming"],
  format: HAND_OVER_FORMAT,
});
