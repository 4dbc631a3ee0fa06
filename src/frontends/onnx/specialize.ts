import type { DeclaredSize, ValueInfo } from "./format/model.ts";

// A module has static ranks, and trusts a model's symbols. Where that does not serve, these options settle the rest.

/** What a module may assume about its inputs, beyond what the model declares. It checks all of it when it is called. */
export interface Specialization {
  /** Static sizes for some of the symbols in the inputs' shapes. */
  readonly sizes?: Readonly<Record<string, number>>;
  /** In place of the declared shapes: sizes, symbols, or `null` for any size. An initializer named here is an input. */
  readonly inputShapes?: Readonly<Record<string, readonly (number | string | null)[]>>;
  /** The elements of small inputs. They are still passed, but the graph sees constants. */
  readonly inputValues?: Readonly<Record<string, readonly number[]>>;
  /** No dynamic size of an input is smaller. */
  readonly leastSize?: number;
  /** With `false`, sizes that share a symbol may differ, and `Reshape` tests each computed size for 0. */
  readonly sizeHints?: boolean;
  /** Rounds the activations of every `MatMulNBits` to 8 bits, as an `accuracy_level` of 4 does. */
  readonly quantizeActivations?: boolean;
}

export interface Feed {
  readonly shape: readonly number[];
  readonly data: ArrayLike<number | bigint>;
}

const MARKER = "; to settle this, compile with ";

/** The ends of the messages that a more special module would not give. */
export const ADVICE = {
  hints: `${MARKER}--no-size-hints (the option 'sizeHints: false')`,
  shapes: `${MARKER}--input-shape=NAME=SIZES (the option 'inputShapes')`,
  values: `${MARKER}--input-shape=NAME=SIZES or --input-value=NAME=VALUES (the options 'inputShapes' and 'inputValues')`,
} as const;

/** Whether an error, from compiling or from a call, may go away with a later one of `specializations`. */
export const needsSpecializing = (error: unknown): boolean => error instanceof Error && error.message.includes(MARKER);

const own = <T>(record: Readonly<Record<string, T>> | undefined, key: string): T | undefined =>
  record && Object.hasOwn(record, key) ? record[key] : undefined;

/** The inputs that a caller passes, with the shapes that `options` give them. */
export function argumentsOf(declared: readonly ValueInfo[], { sizes, inputShapes }: Specialization): ValueInfo[] {
  const settled = (size: DeclaredSize | null): DeclaredSize =>
    typeof size === "string" ? (own(sizes, size) ?? size) : (size ?? undefined);
  return declared.flatMap((input) => {
    const given = own(inputShapes, input.name);
    return input.isInitialized && !given ? [] : { ...input, shape: (given ?? input.shape)?.map(settled) };
  });
}

/** Longer inputs are data, not axes, sizes or counts. */
const MAX_LIST_LENGTH = 16;
/** Numbers of `TensorProto.DataType`, so that this file needs none of the compiler. */
const CODES = { int32: 6, int64: 7, bool: 9 };

type Fed = ValueInfo & { readonly feed: Feed };
/** Whether to take one size of an input as it is now. */
type Pins = (input: Fed, size: number) => boolean;

const isShort = ({ typeCode, feed }: Fed): boolean =>
  Object.values(CODES).includes(typeCode) && feed.data.length <= MAX_LIST_LENGTH;
const isList = (input: Fed): boolean => isShort(input) && input.feed.shape.length === 1;
const isSwitch = ({ typeCode, feed }: Fed): boolean => typeCode === CODES.bool && feed.data.length === 1;

/** The symbols that stand for more than one size in these inputs. */
function contradicted(inputs: readonly Fed[]): Set<DeclaredSize> {
  const uses = inputs.flatMap(({ shape = [], feed }) => shape.map((symbol, dim) => [symbol, feed.shape[dim]] as const));
  const sizes = new Map(uses);
  return new Set(uses.flatMap(([symbol, size]) => (sizes.get(symbol) === size ? [] : [symbol])));
}

function shapesOf(inputs: readonly Fed[], dropped: ReadonlySet<DeclaredSize>, pins: Pins): Specialization {
  const changed = inputs.flatMap((input) => {
    const declared: readonly DeclaredSize[] = input.shape ?? input.feed.shape.map(() => undefined);
    const shape = declared.map((size, dim) => {
      const actual = input.feed.shape.at(dim);
      if (typeof size === "number") return size;
      if (actual !== undefined && pins(input, actual)) return actual;
      return size === undefined || dropped.has(size) ? null : size;
    });
    const isDeclared = input.shape?.every((size, dim) => (size ?? null) === shape[dim]) && !input.isInitialized;
    return isDeclared ? [] : [[input.name, shape] as const];
  });
  return changed.length > 0 ? { inputShapes: Object.fromEntries(changed) } : {};
}

function valuesOf(inputs: readonly Fed[]): Specialization {
  const values = inputs.map(({ name, feed }) => [name, Array.from(feed.data, Number)] as const);
  const exact = values.filter(([, elements]) => elements.every(Number.isSafeInteger));
  return exact.length > 0 ? { inputValues: Object.fromEntries(exact) } : {};
}

/**
 * The ways to compile a model for `feeds`, from the one that serves the most other calls to the one that knows the
 * most. Calls that one module can serve get options with equal JSON.
 */
export function specializations(
  declared: readonly ValueInfo[],
  feeds: Readonly<Record<string, Feed>>,
): Specialization[] {
  const inputs = declared.flatMap((input): Fed[] => {
    const feed = own(feeds, input.name);
    return feed ? [{ ...input, feed }] : [];
  });
  const dropped = contradicted(inputs);
  const withUnitSizes = {
    ...shapesOf(inputs, dropped, (input, size) => isList(input) || size < 2),
    leastSize: 2,
    sizeHints: false,
  };
  const withAllSizes = { ...shapesOf(inputs, dropped, () => true), sizeHints: false };
  const switches = valuesOf(inputs.filter(isSwitch));
  const all = [
    shapesOf(inputs, new Set(), () => false),
    shapesOf(inputs, dropped, () => false),
    shapesOf(inputs, dropped, isList),
    withUnitSizes,
    { ...withUnitSizes, ...switches },
    { ...withAllSizes, ...switches },
    { ...withAllSizes, ...valuesOf(inputs.filter(isShort)) },
  ];
  return [...new Map(all.map((options) => [JSON.stringify(options), options])).values()];
}
