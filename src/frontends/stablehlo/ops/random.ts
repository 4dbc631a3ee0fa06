// The counter-based generators of Salmon et al., "Parallel random numbers: as easy as 1, 2, 3", laid out as XLA does.
import { nextDraw } from "../../../builder/draws.ts";
import { type ElementType, FLOAT32, FLOAT64, unsigned } from "../../../builder/element-types.ts";
import type { Shape } from "../../../builder/program.ts";
import { refuse } from "../../../builder/refusal.ts";
import type { ScalarExpr } from "../../../builder/scalar.ts";
import type { TensorExpr } from "../../../builder/tensor.ts";
import { narrow, reshape } from "../../../builder/views.ts";
import * as arith from "../../../dialects/arith/ops.ts";
import { range } from "../../../dialects/kit.ts";
import * as math from "../../../dialects/math/ops.ts";
import * as hlo from "../../../dialects/stablehlo/ops.ts";
import { bitsOf } from "../elements/bits.ts";
import { type Lowering, lowering } from "../scope.ts";
import { HloTensor } from "../tensor.ts";

const WORD = unsigned(32);
const LONG = unsigned(64);
type Words = readonly ScalarExpr[];

const wordsOf = (long: ScalarExpr): Words => [long.to(WORD), long.apply(arith.ShRUI, 32).to(WORD)];
const longsOf = (words: Words): Words =>
  range(words.length / 2).map((k) => words[2 * k].to(LONG).or(words[2 * k + 1].to(LONG).apply(arith.ShLI, 32)));

const THREEFRY_ROTATIONS = [13, 15, 26, 6, 17, 29, 16, 24];
const THREEFRY_PARITY = 0x1bd11bda;

/** Threefry-2x32 with 20 rounds. */
function threefry(key: ScalarExpr, counter: ScalarExpr): Words {
  const [first, second] = wordsOf(key);
  const keys = [first, second, first.xor(second).xor(THREEFRY_PARITY)];
  let [a, b] = wordsOf(counter).map((word, k) => word.add(keys[k]));
  for (const round of range(20)) {
    const rotation = THREEFRY_ROTATIONS[round % 8];
    a = a.add(b);
    b = b
      .apply(arith.ShLI, rotation)
      .or(b.apply(arith.ShRUI, 32 - rotation))
      .xor(a);
    const injection = (round + 1) / 4;
    if (!Number.isInteger(injection)) continue;
    a = a.add(keys[injection % 3]);
    b = b.add(keys[(injection + 1) % 3]).add(injection);
  }
  return [a, b];
}

const PHILOX_MULTIPLIERS = [0xd2511f53, 0xcd9e8d57];
const PHILOX_KEY_STEPS = [0x9e3779b9, 0xbb67ae85];

/** Philox-4x32 with 10 rounds. The counter has two halves, the low one first. */
function philox(key: ScalarExpr, counter: Words): Words {
  let keys = wordsOf(key);
  let words = counter.flatMap(wordsOf);
  for (const _ of range(10)) {
    const [left, right] = PHILOX_MULTIPLIERS.map((multiplier, k) => wordsOf(words[2 * k].to(LONG).mul(multiplier)));
    words = [right[1].xor(words[1]).xor(keys[0]), right[0], left[1].xor(words[3]).xor(keys[1]), left[0]];
    keys = keys.map((word, k) => word.add(PHILOX_KEY_STEPS[k]));
  }
  return words;
}

function advanced([low, high]: Words, count: ScalarExpr): Words {
  const sum = low.add(count.to(LONG));
  return [sum, high.add(sum.lt(low).to(LONG))];
}

/** Bits in `shape`, where the numbers of one block lie side by side along `axis`. Also gives how many blocks that took. */
function laidOut(
  like: TensorExpr,
  shape: Words,
  axis: number,
  isLong: boolean,
  block: (position: ScalarExpr) => Words,
): [TensorExpr, ScalarExpr] {
  const { program } = like;
  const numbers = (position: ScalarExpr): Words => (isLong ? longsOf(block(position)) : block(position));
  const width = numbers(program.int(0)).length;
  const blocks = shape.with(axis, shape[axis].ceilDiv(width));
  const lanes = HloTensor.compute(program, blocks, (i) => numbers(program.linearize(i, blocks)));
  const woven = program.compute(blocks.toSpliced(axis + 1, 0, program.int(width)), (i) =>
    program.pick(lanes.at(i.toSpliced(axis + 1, 1)), i[axis + 1]),
  );
  return [
    narrow(reshape(woven, blocks.with(axis, blocks[axis].mul(width))), axis, 0, shape[axis]),
    program.product(blocks),
  ];
}

/** The dimension that Threefry's pairs lie along: the first of even size, or else the largest. */
function pairedAxis(shape: Words): number {
  const sizes = shape.length === 1 ? [0] : shape.map(({ known }) => known);
  const even = sizes.findIndex((size) => size === undefined || size % 2 === 0);
  if (even < 0) return sizes.indexOf(Math.max(...sizes.map(Number)));
  return sizes[even] === undefined
    ? refuse("the order of Threefry's numbers depends on a size that is not known")
    : even;
}

/** Only IREE takes a state of four 32-bit numbers, and it has the counter's high half first. */
const withCounterTurned = ([a, b, c, d]: Words): Words => [a, b, d, c];

/** The next state, and the bits. A state is a key and a counter, in 64-bit numbers or in halves of them. */
export function randomBits(state: TensorExpr, isThreefry: boolean, sizes: Shape, type: ElementType): HloTensor[] {
  const { program } = state;
  const given = state.list().map(bitsOf);
  const inHalves = state.type.mlir.width === 32;
  const longs = inHalves && given.length === 4 ? longsOf(withCounterTurned(given)) : given;
  if (longs[0]?.type !== LONG || longs.length < 2 || longs.length > 3)
    refuse("its state must be two or three 64-bit numbers");
  const [key, low, high = key] = longs;
  const shape = program.sizes(sizes);
  const isLong = type.mlir.width === 64;
  const isPaired = isThreefry && !isLong && shape.length > 0;
  const [bits, count] = laidOut(
    state,
    isPaired ? shape : [program.product(shape)],
    isPaired ? pairedAxis(shape) : 0,
    isLong,
    (position) =>
      isThreefry ? threefry(key, low.add(position.to(LONG))) : philox(key, advanced([low, high], position)),
  );
  const next = [key, ...(isThreefry ? [low.add(count.to(LONG)), high] : advanced([low, high], count))].slice(
    0,
    longs.length,
  );
  const numbers = (inHalves ? withCounterTurned(next.flatMap(wordsOf)) : next).map((number) =>
    number.reinterpreted(state.type),
  );
  const output = reshape(bits, shape).map((number) => number.to(unsigned(type.mlir.width)).reinterpreted(type));
  return [program.listed(numbers, state.type, state.shape), output].map((part) => HloTensor.of([part]));
}

/** A number in [0, 1), with as many random bits as `type` has digits. */
function fraction(bits: ScalarExpr, type: ElementType): ScalarExpr {
  const digits = type === FLOAT64 ? 53 : 24;
  return bits
    .apply(arith.ShRUI, 64 - digits)
    .to(type)
    .mul(2 ** -digits);
}

const rng = lowering(hlo.Rng, ({ a, b, shape, rng_distribution }, scope) => {
  const { program } = scope;
  const [first, second] = [a, b].map((value) => scope.tensor(value).real.item());
  const sizes = scope.integers(shape);
  const key = nextDraw(program).to(LONG);
  return HloTensor.compute(program, sizes, (i) => {
    const [bits, more] = longsOf(philox(key, [program.linearize(i, sizes).to(LONG), key.like(0)]));
    if (!first.isFloat)
      return [
        bits
          .rem(second.to(LONG).sub(first.to(LONG)).max(1))
          .add(first.to(LONG))
          .to(first.type),
      ];
    const type = first.type === FLOAT64 ? FLOAT64 : FLOAT32;
    const [u, v] = [bits, more].map((each) => fraction(each, type));
    if (rng_distribution === "UNIFORM") {
      const sample = second.to(type).sub(first.to(type)).mul(u).add(first.to(type)).to(first.type);
      return [sample.lt(second).select(sample, first)];
    }
    // The Box-Muller transform.
    const normal = u
      .neg()
      .math(math.Log1p)
      .mul(-2)
      .sqrt()
      .mul(v.mul(2 * Math.PI).math(math.Cos));
    return [normal.mul(second.to(type)).add(first.to(type)).to(first.type)];
  });
});

export const RANDOM: readonly Lowering[] = [
  rng,
  lowering(hlo.RngBitGenerator, ({ initial_state, rng_algorithm, output }, scope) =>
    output.type.isStatic
      ? randomBits(
          scope.tensor(initial_state).real,
          rng_algorithm === "THREE_FRY",
          output.type.shape,
          scope.typesOf(output)[0],
        )
      : refuse("it needs a result of static shape"),
  ),
];
