import { type Data, MemRefData, poison, ShapedData } from "../../ir/data.ts";
import { range } from "../../ir/lists.ts";
import { type FunctionType, isNumberType, RankedType, VectorType } from "../../ir/types.ts";
import { unshared } from "./observe.ts";
import { overlapped, type Pair } from "./overlap.ts";
import type { Random } from "./random.ts";
import { elementsIn } from "./sampler.ts";

/** `args`, with poison for one number. */
export function withPoison(args: readonly Data[], { inputs }: FunctionType, random: Random): Data[] | undefined {
  const holdsNumbers = (at: number): boolean =>
    typeof args[at] === "object"
      ? "shape" in args[at] && inputs[at] instanceof RankedType && elementsIn([args[at]]) > 0
      : isNumberType(inputs[at]);
  const candidates = range(args.length).filter(holdsNumbers);
  if (candidates.length === 0) return undefined;
  const at = random.pick(candidates);
  const data = args[at];
  if (data instanceof ShapedData)
    return args.with(
      at,
      new ShapedData(data.shape, Array.from(data.elements).with(random.int(0, data.elements.length - 1), poison)),
    );
  if (!(data instanceof MemRefData)) return args.with(at, poison);
  const [copy] = unshared([data]) as MemRefData[];
  const { element } = inputs[at] as RankedType;
  const indices = copy.shape.map((size) => random.int(0, size - 1));
  copy.store(indices, element instanceof VectorType ? ShapedData.filled(element.shape, poison) : poison);
  return args.with(at, copy);
}

/** `args`, with two of the buffers in one place, or nearly so, or anywhere that they meet. */
export function withOverlap(args: readonly Data[], pairs: readonly Pair[], random: Random): Data[] {
  const pair = random.pick(pairs);
  const [first, second] = pair.map((at) => args[at] as MemRefData);
  const anywhere = random.int(-second.storage.size, first.storage.size);
  const start = random.pick([0, 1, -1, anywhere, anywhere, anywhere]) + first.offset - second.offset;
  return overlapped(
    args,
    new Map([
      [pair[0], 0],
      [pair[1], start],
    ]),
  );
}
