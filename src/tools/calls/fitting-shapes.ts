import { describeLocation } from "../../ir/location.ts";
import type { Operation } from "../../ir/operation.ts";
import { elementCount } from "../../runtime/elements.ts";
import { RuntimeError } from "../../runtime/errors.ts";
import type { Parameter } from "../../runtime/module-format.ts";
import { Random } from "../values/random.ts";
import { SizeSearch } from "../values/sizes.ts";

const MAX_ATTEMPTS = 400;
const MAX_ELEMENTS = 1 << 22;
/** Channels, and images that are large enough for a network's strides. */
const USUAL_SIZES = [3, 8, 32, 64, 224];

export type Shape = readonly number[];

/** The place of each location in a program. A run that fails at a later one has come further. */
export type ProgramOrder = ReadonlyMap<string | undefined, number>;

export function programOrderOf(module: Operation): ProgramOrder {
  const order = new Map<string | undefined, number>([[undefined, 0]]);
  module.walk((op) => {
    const location = describeLocation(op.location);
    if (!order.has(location)) order.set(location, order.size);
  });
  return order;
}

function withSizes(parameters: readonly Parameter[], sizes: readonly number[]): Shape[] {
  let next = 0;
  return parameters.map(({ shape }) => shape.map((size) => size ?? sizes[next++]));
}

/**
 * Looks for shapes of a compiled function's inputs on which `call` does not throw a `RuntimeError`. `known` has those
 * that are given. If there are none, it gives the ones that came furthest.
 */
export async function fittingShapes(
  parameters: readonly Parameter[],
  order: ProgramOrder,
  call: (shapes: readonly Shape[]) => Promise<unknown>,
  known: readonly (Shape | undefined)[] = [],
): Promise<Shape[]> {
  const open = parameters.map((parameter, i) => ({ ...parameter, shape: known[i] ?? parameter.shape }));
  const families = open.flatMap(({ type, shape }) =>
    shape.flatMap((size, dim) => (size === null ? `${type} ${shape} ${dim}` : [])),
  );
  const givenSizes = known.flatMap((shape) => shape ?? []);
  const search = new SizeSearch(new Random(0), families, [...new Set([...givenSizes, ...USUAL_SIZES])]);
  let best = {
    shapes: withSizes(
      open,
      families.map(() => 1),
    ),
    progress: -1,
  };
  const tried = new Set<string>();
  for (let attempt = 0; attempt < MAX_ATTEMPTS && families.length > 0; attempt++) {
    const sizes = search.next();
    const shapes = withSizes(open, sizes);
    const isTooLarge = shapes.some((shape, i) => !known[i] && elementCount(shape) > MAX_ELEMENTS);
    if (isTooLarge || sizes.includes(0) || tried.has(String(sizes))) continue;
    tried.add(String(sizes));
    try {
      await call(shapes);
      return shapes;
    } catch (error) {
      if (!(error instanceof RuntimeError)) throw error;
      const progress = order.get(error.location) ?? 0;
      search.report(sizes, progress);
      if (progress > best.progress) best = { shapes, progress };
    }
  }
  return best.shapes;
}
