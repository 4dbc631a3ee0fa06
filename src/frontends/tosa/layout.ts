import { INT64, widened } from "../../builder/element-types.ts";
import { type Addressing, gather, scatter } from "../../builder/ops/gather.ts";
import type { ScalarExpr } from "../../builder/scalar.ts";
import type { TensorExpr } from "../../builder/tensor.ts";
import { concat, pad, requireShape, reshape, reverse, transpose } from "../../builder/views.ts";
import * as arith from "../../dialects/arith/ops.ts";
import { type Rule, range } from "../../dialects/kit.ts";
import * as tosa from "../../dialects/tosa/ops.ts";
import { lengthOf } from "../../dialects/tosa/types.ts";
import { define } from "./define.ts";

const lowerPad = define(tosa.Pad, ({ input1, padding, pad_const }, site) => {
  const x = site.tensor(input1);
  const amounts = site.tensor(padding);
  requireShape(amounts, [2 * x.rank]);
  const [low, high] = [0, 1].map((side) => x.shape.map((_, dim) => amounts.at([2 * dim + side])));
  return pad(x, low, high, site.scalar(pad_const).reinterpreted(x.type));
});

const lowerReshape = define(tosa.Reshape, ({ input1, shape }, site) => {
  const x = site.tensor(input1);
  const sizes = site.tensor(shape).list();
  const given = site.program.product(sizes.map((size) => size.eq(tosa.INFERRED).select(1, size)));
  const rest = x.count.div(given.max(1));
  return reshape(
    x,
    sizes.map((size) => size.eq(tosa.INFERRED).select(rest, size)),
  );
});

const lowerSlice = define(tosa.Slice, (op, site) => {
  const { program } = site;
  const x = site.tensor(op.input1);
  const [starts, sizes] = [op.start, op.size].map((list) => site.tensor(list).list());
  const shape = x.sizes(starts.length).map((whole, dim) => {
    const size = sizes[dim].eq(tosa.INFERRED).select(whole.sub(starts[dim]), sizes[dim]);
    program.require(starts[dim].ge(0).and(starts[dim].add(size).le(whole)), `its slice leaves dimension ${dim}`);
    return size;
  });
  return program.compute(shape, (i) => x.at(i.map((index, dim) => index.add(starts[dim]))));
});

const lowerTile = define(tosa.Tile, ({ input1, multiples }, site) => {
  const x = site.tensor(input1);
  const counts = site.tensor(multiples).list();
  const pairs = x.sizes(counts.length).map((size, dim) => [counts[dim], size]);
  const repeated = site.program.compute(pairs.flat(), (i) => x.at(i.filter((_, dim) => dim % 2 === 1)));
  return reshape(
    repeated,
    pairs.map(([count, size]) => count.mul(size)),
  );
});

/** Rows of [batch, rows, channels], by [batch, count] positions. */
function byRows(values: TensorExpr, rows: TensorExpr): Addressing {
  const [batch, , channels] = values.sizes(3);
  requireShape(rows, [batch, rows.sizes(2)[1]]);
  return { shape: [...rows.shape, channels], placeOf: ([n, w, c]) => [n, rows.at([n, w]).to(INT64), c] };
}

const lowerScatter = define(tosa.Scatter, ({ op }, site) => {
  const [values, rows, updates] = op.operands.map(site.tensor);
  const { shape, placeOf } = byRows(values, rows);
  requireShape(updates, shape);
  return scatter([values], [updates], placeOf);
});

/** Where a position of the result lies: `fraction / unit` of the way from one position of the input to the next. */
interface Sample {
  readonly neighbours: readonly ScalarExpr[];
  readonly fraction: ScalarExpr;
  readonly unit: ScalarExpr;
}

const lowerResize = define(tosa.Resize, (op, site) => {
  const { program } = site;
  const x = site.tensor(op.input);
  const [scale, offset, border] = [op.scale, op.offset, op.border].map((list) => site.tensor(list).list());
  program.require(program.all(scale.map((part) => part.gt(0))), "its scales must be positive");
  const [batch, height, width, channels] = x.sizes(4);
  const sizes = [height, width];
  const declared = site.sizesOf(op.output);
  const counts = sizes.map(
    (size, dim) =>
      declared?.[dim + 1] ??
      size
        .sub(1)
        .mul(scale[2 * dim])
        .sub(offset[dim])
        .add(border[dim])
        .div(scale[2 * dim + 1])
        .add(1),
  );
  const sampleAt = (position: ScalarExpr, dim: number): Sample => {
    const unit = scale[2 * dim];
    // Beyond either end, both neighbours are the last element, whatever the fraction.
    const place = position
      .mul(scale[2 * dim + 1])
      .add(offset[dim])
      .max(0);
    const neighbours = [0, 1].map((k) => place.div(unit).add(k).min(sizes[dim].sub(1)));
    return { neighbours, fraction: place.rem(unit), unit };
  };
  const type = widened(site.typeOf(op.output));
  const nearest = ({ neighbours, fraction, unit }: Sample): ScalarExpr =>
    fraction.mul(2).ge(unit).select(neighbours[1], neighbours[0]);
  const blend = ({ neighbours, fraction, unit }: Sample, read: (at: ScalarExpr) => ScalarExpr): ScalarExpr => {
    const [before, after] = [unit.sub(fraction), fraction].map((part) =>
      type.kind === "float" ? part.to(type).div(unit.to(type)) : part.to(type),
    );
    return read(neighbours[0]).mul(before).add(read(neighbours[1]).mul(after));
  };
  return program.compute([batch, ...counts, channels], ([n, i, j, c]) => {
    const [row, column] = [i, j].map(sampleAt);
    if (op.mode === "NEAREST_NEIGHBOR") return x.at([n, nearest(row), nearest(column), c]);
    return blend(row, (y) => blend(column, (at) => x.at([n, y, at, c]).to(type)));
  });
});

export const layoutLowerings: readonly Rule[] = [
  define(tosa.Identity, ({ input1 }, site) => site.tensor(input1)),
  define(tosa.Concat, ({ input1, axis }, site) => concat(input1.map(site.tensor), site.tensor(input1[0]).axis(axis))),
  define(tosa.Reverse, ({ input1, axis }, site) => reverse(site.tensor(input1), [site.tensor(input1).axis(axis)])),
  define(tosa.Transpose, ({ input1, perms }, site) => transpose(site.tensor(input1), perms)),
  define(tosa.Gather, ({ values, indices }, site) =>
    gather(site.tensor(values), byRows(site.tensor(values), site.tensor(indices))),
  ),
  lowerPad,
  lowerReshape,
  lowerSlice,
  lowerTile,
  lowerScatter,
  lowerResize,
];

const sizeBySize = (def: tosa.SizeArithmetic, formula: (...sizes: ScalarExpr[]) => ScalarExpr): Rule =>
  define(def, ({ op }, site) => site.program.map(op.operands.map(site.tensor), formula));

export const shapeLowerings: readonly Rule[] = [
  define(tosa.ConstShape, ({ values }, { program }) =>
    program.constant(values.reshape(values.type.withElement(INT64.mlir)), INT64),
  ),
  define(tosa.Dim, ({ input1, axis }, site) =>
    site.program.listed([site.tensor(input1).shape[site.tensor(input1).axis(axis)]], INT64),
  ),
  define(tosa.ConcatShape, ({ input }, site) =>
    site.program.listed(
      input.flatMap((list) => site.tensor(list).list()),
      INT64,
    ),
  ),
  define(tosa.SliceShape, ({ input, start, output }, site) => {
    const first = site.scalar(start).to(INT64);
    return site.program.listed(
      range(lengthOf(output.type)).map((i) => site.tensor(input).at([first.add(i)])),
      INT64,
    );
  }),
  sizeBySize(tosa.AddShape, (a, b) => a.add(b)),
  sizeBySize(tosa.SubShape, (a, b) => a.sub(b)),
  sizeBySize(tosa.MulShape, (a, b) => a.mul(b)),
  sizeBySize(tosa.DivCeilShape, (a, b) => a.ceilDiv(b)),
  sizeBySize(tosa.DivFloorShape, (a, b) => a.apply(arith.FloorDivSI, b)),
  sizeBySize(tosa.ModShape, (a, b) => a.rem(b)),
  sizeBySize(tosa.MaxShape, (a, b) => a.max(b)),
  sizeBySize(tosa.MinShape, (a, b) => a.min(b)),
  sizeBySize(tosa.Exp2Shape, (size) => size.powerOfTwo()),
  sizeBySize(tosa.Log2CeilShape, (size) => size.ceilLog2()),
  sizeBySize(tosa.Log2FloorShape, (size) => size.add(1).ceilLog2().sub(1)),
];
