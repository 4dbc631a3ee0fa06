import {
  AffineDim,
  AffineMap,
  type AnyOpDef,
  type Builder,
  DictionaryAttr,
  elementOf,
  FloatType,
  flattenAffineExpr,
  invertPermutation,
  type Operation,
  opsIn,
  range,
  type Value,
} from "../../../dialects/kit.ts";
import * as convolutions from "../../../dialects/linalg/convolution-ops.ts";
import * as linalg from "../../../dialects/linalg/ops.ts";
import { StructuredOpDef } from "../../../dialects/linalg/structured-def.ts";
import type { Plan, Step } from "../plan.ts";
import { type Candidate, isSameComputation } from "./same-computation.ts";

type Nest = linalg.Structured;

const creating =
  (def: AnyOpDef, fields: object): Step<Operation> =>
  (b): Operation =>
    b.insert(def.instantiate(fields, b.location));

/** A generic that writes one value everywhere: a scalar input, or one from outside its body. */
function asFill({ inputs, inits, body }: Nest, yielded: Value): Step<Operation> | undefined {
  const isInput = inputs.length === 1 && yielded === body.arguments[0] && !linalg.isIndexed(inputs[0].type);
  const isOutside = inputs.length === 0 && yielded.block !== body;
  return isInput || isOutside ? creating(linalg.Fill, { inputs: [inputs[0] ?? yielded], outputs: inits }) : undefined;
}

/** A generic whose body is only its yield, and that writes its init in order. */
function asMovement(nest: Nest): Step<Operation> | undefined {
  const { inputs, inits, indexingMaps, body } = nest;
  const yielded = body.terminator.operand(0);
  if (body.first !== body.last || !linalg.isAllParallel(nest) || !indexingMaps[inputs.length].isIdentity)
    return undefined;
  const dims = indexingMaps[0].projectedDims;
  if (inputs.length !== 1 || !linalg.isIndexed(inputs[0].type)) return asFill(nest, yielded);
  if (!dims || yielded !== body.arguments[0]) return undefined;
  const moved = { input: inputs[0], init: inits[0] };
  const added = range(indexingMaps[0].dimCount).filter((dim) => !dims.includes(dim));
  const isInOrder = dims.every((dim, i) => i === 0 || dims[i - 1] < dim);
  if (added.length === 0 && isInOrder) return creating(linalg.Copy, { inputs, outputs: inits });
  // These two ops want each size to be static in both operands or in neither.
  if (dims.some((loop, dim) => linalg.shapeOf(inputs[0])[dim] !== linalg.shapeOf(inits[0])[loop])) return undefined;
  if (added.length > 0) return isInOrder ? creating(linalg.Broadcast, { ...moved, dimensions: added }) : undefined;
  return creating(linalg.Transpose, { ...moved, permutation: invertPermutation(dims) });
}

function elementwiseCandidates({ inputs, inits, indexingMaps, body }: Nest): Candidate[] {
  if (!indexingMaps.every((map) => map.isIdentity) || !(elementOf(inits[0].type) instanceof FloatType)) return [];
  if (inputs.length === 1) return [{ def: linalg.Exp }];
  const defs = inputs.length === 2 ? [linalg.Add, linalg.Sub, linalg.Mul, linalg.Div] : [];
  const isSwapped = body.first?.operands[0] === body.arguments[1];
  return defs.map((def) => ({ def, inputOrder: isSwapped ? [1, 0] : [0, 1] }));
}

/** Either factor may be transposed, and either conversion used. */
function productCandidates({ inputs, iteratorTypes: { length } }: Nest): Candidate[] {
  if (inputs.length !== 2 || length < 3 || length > 4) return [];
  const def = length === 3 ? linalg.Matmul : linalg.BatchMatmul;
  const batch = range(length - 3);
  const [m, n, k] = range(length).slice(-3);
  const mapsWith = (lhs: number[], rhs: number[]): AffineMap[] =>
    [lhs, rhs, [m, n]].map((loops) => AffineMap.projection(length, [...batch, ...loops]));
  const layouts = [
    [m, k],
    [k, m],
  ].flatMap((lhs) => [mapsWith(lhs, [k, n]), mapsWith(lhs, [n, k])]);
  return [undefined, "cast_unsigned"].flatMap((cast) =>
    layouts.map((indexing_maps) => ({ def, attributes: { indexing_maps, cast } })),
  );
}

function windowCandidates({ inputs, indexingMaps }: Nest): Candidate[] {
  const sliding = indexingMaps[0].results.filter((expr) => !(expr instanceof AffineDim));
  if (sliding.length === 0 || inputs.length < 2) return [];
  const factorsIn = ({ results }: AffineMap): number[] =>
    sliding.map((expr) =>
      Number([...(flattenAffineExpr(expr) ?? [])].find(([dim]) => results.includes(dim))?.[1] ?? 1),
    );
  const window = { strides: factorsIn(indexingMaps[inputs.length]), dilations: factorsIn(indexingMaps[1]) };
  const hasAxes = (def: AnyOpDef): boolean =>
    def.attributeKinds[def.attributeSlots.get("strides") ?? -1]?.summary.endsWith(`[${sliding.length}]`) ?? true;
  return opsIn(convolutions)
    .filter(
      (def) =>
        def instanceof StructuredOpDef && def.own.arity?.(DictionaryAttr.empty) === inputs.length && hasAxes(def),
    )
    .map((def) => ({ def, attributes: def.attributeSlots.has("strides") ? window : {} }));
}

function asComputation(nest: Nest): Step<Operation> | undefined {
  const { inputs, inits } = nest;
  const candidates = [elementwiseCandidates, productCandidates, windowCandidates].flatMap((list) => list(nest));
  const found = candidates.find((candidate) => isSameComputation(nest, candidate));
  const ordered = found?.inputOrder?.map((input) => inputs[input]) ?? inputs;
  return found && creating(found.def, { ...found.attributes, inputs: ordered, outputs: inits });
}

/** Replaces a generic by the named op that does the same, and gives that. */
export function planSpecialize(nest: Nest): Plan<Operation> {
  const step = nest.inits.length === 1 && (asMovement(nest) ?? asComputation(nest));
  if (!step) return "no named op does what this one does";
  return (b: Builder) => {
    const named = step(b);
    nest.op.replaceWith(named.results);
    return named;
  };
}
