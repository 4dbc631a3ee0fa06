import {
  AffineMap,
  type Builder,
  invertPermutation,
  isEffectFree,
  type Rule,
  range,
  type Use,
  type Value,
} from "../../dialects/kit.ts";
import {
  Generic,
  genericOp,
  indexThrough,
  inlineBody,
  isAllParallel,
  isValidNest,
  type LoopNest,
  operandsOf,
  readsOperand,
  type Structured,
  sameLoops,
} from "../../dialects/linalg/ops.ts";
import { genericRule } from "./operand-rules.ts";

/** Says whether the producer of an operand may be fused into the operand's owner. */
export type FusionPolicy = (operand: Use) => boolean;

/** Fuses only what would then not be computed twice. */
export const soleUse: FusionPolicy = ({ value }) =>
  value.hasOneUse && value.definingOp?.results.every((result) => result === value || !result.isUsed) === true;

/** How a consumer computes the elements of one of its inputs itself. */
interface Fusion {
  readonly producer: Structured;
  readonly consumer: Structured;
  /** The position of the input among the consumer's operands. */
  readonly input: number;
  /** From the consumer's loops to the producer's. */
  readonly producerLoops: AffineMap;
  /** The producer's operands that take the input's place. */
  readonly taken: readonly number[];
  /** Its first init is the producer's, if nothing else tells the extents of the loops. */
  readonly fused: LoopNest;
}

/** Nothing unless the input comes from a structured op that computes each element on its own. Changes nothing. */
function planFusion(consumer: Structured, input: number): Fusion | undefined {
  const value = consumer.inputs[input];
  const producer = value.definingOp?.ask("structured");
  if (!producer || !isAllParallel(producer) || !isEffectFree(producer.op)) return undefined;
  const written = producer.indexingMaps[producer.inputs.length + value.index].projectedDims;
  const loopCount = producer.iteratorTypes.length;
  if (written?.length !== loopCount) return undefined;
  const producerLoops = AffineMap.projection(loopCount, invertPermutation(written)).compose(
    consumer.indexingMaps[input],
  );
  const operands = operandsOf(producer);
  // An init that is read becomes an input: the consumer may ask for one element many times, and must not accumulate.
  const taken = range(operands.length).filter((i) => i < producer.inputs.length || readsOperand(producer, i));
  if (taken.some((i) => i >= producer.inputs.length && !producer.indexingMaps[i].isPermutation)) return undefined;
  const takenMaps = taken.map((i) => producer.indexingMaps[i].compose(producerLoops));
  const fused = {
    inputs: consumer.inputs.toSpliced(input, 1, ...taken.map((i) => operands[i])),
    inits: consumer.inits,
    indexingMaps: consumer.indexingMaps.toSpliced(input, 1, ...takenMaps),
    iteratorTypes: consumer.iteratorTypes,
  };
  const plan = { producer, consumer, input, producerLoops, taken };
  if (isValidNest(fused)) return { ...plan, fused };
  const anchored = {
    ...fused,
    inits: [producer.inits[value.index], ...consumer.inits],
    indexingMaps: fused.indexingMaps.toSpliced(fused.inputs.length, 0, consumer.indexingMaps[input]),
  };
  return isAllParallel(consumer) && consumer.op.results.length > 0 && isValidNest(anchored)
    ? { ...plan, fused: anchored }
    : undefined;
}

/** Builds one generic and gives the consumer's results. `b` belongs at the consumer, which keeps the producer's other users safe. */
function buildFusion(b: Builder, { producer, consumer, input, producerLoops, taken, fused }: Fusion): Value[] {
  const extraInits = fused.inits.length - consumer.inits.length;
  const { results } = genericOp(b, fused, (inner, args) => {
    const producerArgs = producer.body.arguments.map((unread, i) =>
      taken.includes(i) ? args[input + taken.indexOf(i)] : unread,
    );
    const element = inlineBody(inner, producer, producerArgs, indexThrough(producerLoops))[
      consumer.inputs[input].index
    ];
    const consumerArgs = args.toSpliced(fused.inputs.length, extraInits).toSpliced(input, taken.length, element);
    return [...range(extraInits).map(() => element), ...inlineBody(inner, consumer, consumerArgs, sameLoops)];
  });
  return results.slice(extraInits);
}

/** generic(generic(x) { f }) { g } -> generic(x) { g ∘ f } */
export function fuseElementwise(policy: FusionPolicy = soleUse): Rule {
  return genericRule(
    "linalg-fuse-elementwise",
    (nest) => {
      for (const use of nest.op.uses.slice(0, nest.inputs.length)) {
        const fusion = use.value.definingOp?.def === Generic && policy(use) && planFusion(nest, use.index);
        if (fusion) return fusion;
      }
      return undefined;
    },
    (fusion, b, { op }) => op.replaceWith(buildFusion(b, fusion)),
  );
}
