import { type ElementType, unsigned } from "../../../builder/element-types.ts";
import { refuse } from "../../../builder/refusal.ts";
import { spellShape } from "../../../builder/shapes.ts";
import * as arith from "../../../dialects/arith/ops.ts";
import * as chlo from "../../../dialects/chlo/ops.ts";
import { type AnyOpDef, FloatAttr, IntegerAttr, type Operation, opsIn, range } from "../../../dialects/kit.ts";
import { storageTypeOf } from "../../../dialects/quant/types.ts";
import { comparisonDirection, comparisonType } from "../../../dialects/stablehlo/attributes.ts";
import * as hlo from "../../../dialects/stablehlo/ops.ts";
import { partTypesOf, toStorage } from "../boundary.ts";
import { bitsOf, reducePrecision } from "../elements/bits.ts";
import { convertElement } from "../elements/conversions.ts";
import { compare, FORMULAS, type Formula } from "../elements/formulas.ts";
import { formulaLowering, type Lowering, lowering, type Scope } from "../scope.ts";
import { HloTensor } from "../tensor.ts";
import { broadcastInto } from "./moves.ts";

/** Requires that the tensors have one shape, and gives it. */
export function sameShape(tensors: readonly HloTensor[]): HloTensor["shape"] {
  const [{ program, shape }, ...others] = tensors;
  for (const other of others)
    for (const [dim, size] of other.shape.entries())
      if (!size.is(shape[dim]))
        program.requireEqual(size, shape[dim], `the shapes ${spellShape(shape)} and ${spellShape(other.shape)} differ`);
  return shape;
}

/** Applies `formula` to tensors of one shape. One of rank 0 serves for every element. */
export function mapElements(inputs: readonly HloTensor[], types: readonly ElementType[], formula: Formula): HloTensor {
  const shaped = inputs.filter(({ rank }) => rank > 0);
  return HloTensor.compute(inputs[0].program, shaped.length > 0 ? sameShape(shaped) : [], (i) =>
    convertElement(formula(...inputs.map((input) => input.at(input.rank > 0 ? i : []))), types),
  );
}

/** The operands of a `chlo.broadcast_` op, in one shape. Those of lower rank line up at the end, unless told otherwise. */
function broadcastOperands(op: Operation, inputs: readonly HloTensor[]): HloTensor[] {
  const [{ program }] = inputs;
  const rank = Math.max(...inputs.map((input) => input.rank));
  const given = (op.def.view(op) as { broadcast_dimensions?: readonly number[] }).broadcast_dimensions;
  const placesOf = (input: HloTensor): readonly number[] =>
    (input.rank < rank && given) || range(rank).slice(rank - input.rank);
  const shape = program.broadcasts.common(
    inputs.map((input) => range(rank).map((dim) => input.shape[placesOf(input).indexOf(dim)] ?? program.int(1))),
  );
  return inputs.map((input) => broadcastInto(input, shape, placesOf(input)));
}

function comparisonOf(op: Operation): Formula {
  const kinds = op.def.dialect === "chlo" ? chlo : { comparisonDirection, comparisonType };
  const direction = kinds.comparisonDirection.read(op.attribute("comparison_direction"));
  const isTotal = op.attribute("compare_type") === kinds.comparisonType.write("TOTALORDER");
  return (a, b) => [compare(direction, isTotal, a, b)];
}

function elementwise(def: AnyOpDef): Lowering[] {
  const [, broadcasts, name] = /^\w+\.(broadcast_)?(.*)$/.exec(def.name) ?? [];
  if (!FORMULAS[name] && name !== "compare") return [];
  const lower = (op: Operation, scope: Scope): HloTensor => {
    const inputs = op.operands.map(scope.tensor);
    const formula = FORMULAS[name] ?? comparisonOf(op);
    return mapElements(broadcasts ? broadcastOperands(op, inputs) : inputs, scope.typesOf(op.result), formula);
  };
  return [{ def, lower, isFormula: true }];
}

const bitcast = formulaLowering(hlo.BitcastConvert, ({ operand, result }, scope) => {
  const x = toStorage(scope.tensor(operand), operand.type);
  const [type] = partTypesOf(storageTypeOf(result.type));
  const from = x.types[0].mlir.width;
  const to = type.mlir.width;
  if (from === to) return x.map((element) => element.map((part) => part.reinterpreted(type)));
  if (x.isComplex) refuse("it cannot change the width of complex numbers");
  const { program } = scope;
  if (from > to)
    return HloTensor.compute(program, [...x.shape, from / to], (i) => {
      const bits = bitsOf(x.at(i.slice(0, -1))[0]);
      return [bits.apply(arith.ShRUI, i[x.rank].mul(to).to(bits.type)).to(unsigned(to)).reinterpreted(type)];
    });
  program.requireEqual(x.shape[x.rank - 1], to / from, `it needs ${to / from} pieces of each element`);
  return HloTensor.compute(program, x.shape.slice(0, -1), (i) => {
    const pieces = range(to / from).map((k) =>
      bitsOf(x.at([...i, program.int(k)])[0])
        .to(unsigned(to))
        .apply(arith.ShLI, k * from),
    );
    return [pieces.reduce((a, b) => a.or(b)).reinterpreted(type)];
  });
});

export const ELEMENTWISE: readonly Lowering[] = [
  ...opsIn(hlo, chlo).flatMap(elementwise),
  bitcast,
  formulaLowering(hlo.ReducePrecision, ({ operand, exponent_bits, mantissa_bits }, scope) =>
    scope.tensor(operand).map(([x]) => [reducePrecision(x, exponent_bits, mantissa_bits)]),
  ),
  lowering(hlo.MapElements, ({ inputs, computation, result }, scope) =>
    mapElements(
      inputs.map(scope.tensor),
      scope.typesOf(result),
      (...elements) => scope.apply(computation, elements)[0],
    ),
  ),
  formulaLowering(chlo.ConstantLike, ({ operand, value, result }, scope) => {
    const { program } = scope;
    const types = scope.typesOf(result);
    if (!(value instanceof FloatAttr || value instanceof IntegerAttr)) return refuse(`${value} is not a real number`);
    const element = convertElement([program.number(value.value, types[0])], types);
    return HloTensor.view(program, scope.tensor(operand).shape, types, () => element);
  }),
];
