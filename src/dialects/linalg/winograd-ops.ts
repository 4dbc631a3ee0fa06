import {
  compatibleShapes,
  DYNAMIC,
  elementOf,
  FloatType,
  i32,
  integerEnum,
  NoSemantics,
  normalizer,
  OpDef,
  type Operation,
  poison,
  product,
  range,
  rankedTensor,
  refine,
  type Scalar,
  ShapedData,
  type TensorType,
  type TypeConstraint,
  UndefinedBehavior,
} from "../kit.ts";
import { allowedCases } from "./attributes.ts";
import { sizesOf } from "./sizes.ts";
import { verifyDestinations } from "./verify-structured.ts";

// Winograd's F(m, r) computes m outputs of a filter with r taps as Aᵀ((G filter) ⊙ (Bᵀ input)), along each axis.

const VARIANTS = ["F_2_3", "F_4_3", "F_2_5"] as const;
const fmr = integerEnum(i32, VARIANTS, allowedCases(VARIANTS));

/** `m` outputs, `r` taps and `alpha` products. */
interface Sizes {
  readonly m: number;
  readonly r: number;
  readonly alpha: number;
}
const sizesFor = (m: number, r: number): Sizes => ({ m, r, alpha: m + r - 1 });
const SIZES = { F_2_3: sizesFor(2, 3), F_4_3: sizesFor(4, 3), F_2_5: sizesFor(2, 5) };
const sizesIn = (op: Operation): Sizes => SIZES[fmr.read(op.attribute("fmr"))];

/** An axis whose extent is 1 is not transformed. */
const along = (extent: number, sizes: Sizes): Sizes => (extent === 1 ? sizesFor(1, 1) : sizes);

type Matrix = readonly (readonly number[])[];

/** The coefficients of the monic polynomial with these roots, lowest first. */
function polynomialWith(roots: readonly number[]): number[] {
  let terms = [1];
  for (const root of roots) terms = range(terms.length + 1).map((i) => (terms[i - 1] ?? 0) - root * (terms[i] ?? 0));
  return terms;
}

/** The matrices of F(m, r) for m + r - 2 points and infinity. */
export function toomCookMatrices(
  m: number,
  r: number,
  points: readonly number[],
): { G: Matrix; BT: Matrix; AT: Matrix } {
  const others = (point: number): number[] => points.filter((other) => other !== point);
  const powers = (point: number, count: number): number[] => range(count).map((k) => point ** k);
  const atInfinity = (count: number): number[] => range(count).map((k) => (k === count - 1 ? 1 : 0));
  const weight = (point: number): number => product(others(point).map((other) => point - other));
  const A = [...points.map((point) => powers(point, m)), atInfinity(m)];
  return {
    G: [...points.map((point) => powers(point, r).map((power) => power / weight(point))), atInfinity(r)],
    BT: [...points.map((point) => [...polynomialWith(others(point)), 0]), polynomialWith(points)],
    AT: range(m).map((i) => A.map((row) => row[i])),
  };
}

const matricesOf = ({ m, r, alpha }: Sizes): ReturnType<typeof toomCookMatrices> =>
  toomCookMatrices(m, r, [0, -1, 1, -2, 2].slice(0, alpha - 1));

/** start + Σ rows[y] * columns[x] * elementAt(y, x) */
function weightedSum(
  rows: readonly number[],
  columns: readonly number[],
  elementAt: (y: number, x: number) => Scalar,
  start: Scalar = 0,
): Scalar {
  let sum = start;
  for (const [y, row] of rows.entries())
    for (const [x, column] of columns.entries()) {
      const element = elementAt(y, x);
      sum = typeof element === "number" && typeof sum === "number" ? sum + row * column * element : poison;
    }
  return sum;
}

type Shape = readonly number[];

interface Transform {
  readonly summary: string;
  readonly ranks: readonly [source: number, output: number];
  /** The shape that the output must have, or what is wrong with the source. */
  outputShape(sizes: Sizes, source: Shape, output: Shape): Shape | string;
  elementAt(sizes: Sizes, source: ShapedData, output: ShapedData): (indices: Shape) => Scalar;
}

type Tensors<Name extends string> = Record<Name, TypeConstraint<TensorType>>;
type TransformSlots<Source extends string> = {
  operands: Tensors<Source | "output">;
  attributes: { fmr: typeof fmr };
  results: Tensors<"result">;
  regions: Record<never, never>;
  successors: Record<never, never>;
};

function transform<Source extends string>(
  stage: string,
  source: Source,
  spec: Transform,
): OpDef<TransformSlots<Source>> {
  const [from, to] = spec.ranks.map((rank) =>
    refine(rankedTensor, `${rank}D tensor of any type values`, (type) => type.rank === rank),
  );
  const problemOf = (op: Operation, given: Shape, output: Shape): string | false => {
    const expected = spec.outputShape(sizesIn(op), given, output);
    return typeof expected === "string"
      ? expected
      : !compatibleShapes(expected, output) && "the output shape is not expected";
  };
  return new OpDef<TransformSlots<Source>>(`linalg.winograd_${stage}_transform`, {
    summary: spec.summary,
    operands: { [source]: from, output: to } as Tensors<Source | "output">,
    attributes: { fmr },
    results: { result: to },
    format: `attr-dict \`fmr\` \`(\` $fmr \`)\` \`ins\` \`(\` $${source} \`:\` type($${source}) \`)\`
      \`outs\` \`(\` $output \`:\` type($output) \`)\` \`->\` type($result)`,
    verify({ op }) {
      const [given, output] = op.operands.map((operand) => operand.as(rankedTensor).type);
      if (given.element !== output.element)
        return `failed to verify that all of {${source}, output} have same element type`;
      return problemOf(op, given.shape, output.shape) || verifyDestinations(op);
    },
    destinations: ({ op }) => [op.operand(1)],
    resultShapes:
      ({ op }) =>
      (b) => [sizesOf(b, op.operand(1))],
    evaluate(args, { op }) {
      const [given, output] = Object.values(args) as ShapedData[];
      const element = elementOf(op.result.type);
      if (!(element instanceof FloatType)) throw new NoSemantics("has a meaning only on floats");
      const problem = problemOf(op, given.shape, output.shape);
      if (problem) throw new UndefinedBehavior(problem);
      const [elementAt, round] = [spec.elementAt(sizesIn(op), given, output), normalizer(element)];
      return ShapedData.generate(output.shape, (indices) => round(elementAt(indices)));
    },
  });
}

const matricesAlong = ([height, width]: Shape, sizes: Sizes): ReturnType<typeof matricesOf>[] =>
  [height, width].map((extent) => matricesOf(along(extent, sizes)));

/** The matrices for the rows and for the columns of `op`, whose tensor in the Winograd domain has `shape`. */
export const winogradMatrices = (op: Operation, shape: Shape): ReturnType<typeof matricesAlong> =>
  matricesAlong(shape, sizesIn(op));

export const WinogradFilterTransform = transform("filter", "filter", {
  summary: "Takes an FHWC filter into the Winograd domain",
  ranks: [4, 4],
  outputShape(sizes, [filters, height, width, channels]) {
    if (height !== sizes.r && height !== 1) return "expect filter height either equals to r or 1";
    if (width !== sizes.r && width !== 1) return "expect filter width either equals to r or 1";
    if (height === 1 && width === 1) return "expect either filter height or width equals to r";
    return [along(height, sizes).alpha, along(width, sizes).alpha, channels, filters];
  },
  elementAt(sizes, filter, output) {
    const [rows, columns] = matricesAlong(output.shape, sizes);
    return ([i, j, c, f]) => weightedSum(rows.G[i], columns.G[j], (y, x) => filter.at([f, y, x, c]));
  },
});

export const WinogradInputTransform = transform("input", "input", {
  summary: "Takes overlapping tiles of an NHWC image into the Winograd domain",
  ranks: [4, 6],
  outputShape(sizes, [batch, height, width, channels], output) {
    const [rows, columns] = [height, width].map((extent, axis) => {
      const { m, r, alpha } = along(output[axis], sizes);
      return extent === DYNAMIC
        ? { alpha: sizes.alpha, tiles: DYNAMIC }
        : { alpha, tiles: Math.trunc((extent - r + 1) / m) };
    });
    return [rows.alpha, columns.alpha, rows.tiles, columns.tiles, batch, channels];
  },
  elementAt(sizes, input, { shape }) {
    const [rows, columns] = matricesAlong(shape, sizes);
    return ([i, j, h, w, n, c]) =>
      weightedSum(rows.BT[i], columns.BT[j], (y, x) =>
        input.at([n, h * rows.AT.length + y, w * columns.AT.length + x, c]),
      );
  },
});

export const WinogradOutputTransform = transform("output", "value", {
  summary: "Takes tiles out of the Winograd domain, and adds them to an NHWF image",
  ranks: [6, 4],
  outputShape(sizes, value) {
    const extents: number[] = [];
    for (const [axis, name] of ["height", "width"].entries()) {
      const [extent, tiles] = [value[axis], value[axis + 2]];
      const isKnown = extent !== DYNAMIC && tiles !== DYNAMIC;
      if (isKnown && extent !== along(extent, sizes).alpha) return `expect input ${name} equals to input tile size`;
      extents.push(isKnown ? along(extent, sizes).m * tiles : DYNAMIC);
    }
    return [value[4], ...extents, value[5]];
  },
  elementAt(sizes, value, output) {
    const [{ AT: rows }, { AT: columns }] = matricesAlong(value.shape, sizes);
    return ([n, h, w, f]) => {
      const tile = [Math.floor(h / rows.length), Math.floor(w / columns.length), n, f];
      const tapAt = (y: number, x: number): Scalar => value.at([y, x, ...tile]);
      return weightedSum(rows[h % rows.length], columns[w % columns.length], tapAt, output.at([n, h, w, f]));
    };
  },
});
