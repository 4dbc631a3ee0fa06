import * as arith from "../../dialects/arith/ops.ts";
import * as func from "../../dialects/func/ops.ts";
import {
  Builder,
  Cloner,
  type Data,
  FunctionType,
  IntegerAttr,
  IntegerType,
  type Operation,
  poison,
  Region,
  range,
  type Type,
  typesOf,
} from "../../dialects/kit.ts";
import { findProblem } from "../../ir/verifier.ts";
import { numberOfBits } from "../../tools/values/scalars.ts";

const MAX_INPUTS = 1500;
const MAX_VARIANTS = 64;
/** What the distinct widths of a program become, from the narrowest up. `i1` stays. */
const NARROW_WIDTHS = [
  [3, 4, 5],
  [1, 2, 3],
];

/** Turns ops of unknown dialects into calls of external functions, whose arguments and order can be compared. */
export function callInsteadOfUnknownOps(module: Operation): void {
  let count = 0;
  const declarations = new Builder(module.regions[0].body);
  module.walk((op) => {
    if (op.def.isRegistered || op.regions.length > 0 || !op.next || op.parentOp === module) return;
    const [callee, results] = [`${op.name}.${count++}`, typesOf(op.results)];
    const function_type = FunctionType.get(typesOf(op.operands), results);
    declarations.create(func.Func, { sym_name: callee, sym_visibility: "private", function_type, body: new Region() });
    op.replaceWith(Builder.before(op).create(func.Call, { callee, args: op.operands, results }));
  });
}

function combinations<T>(columns: readonly (readonly T[])[]): T[][] {
  return columns.reduce<T[][]>((rows, column) => rows.flatMap((row) => column.map((item) => [...row, item])), [[]]);
}

const isInteger = (type: Type): type is IntegerType => type instanceof IntegerType;
const bitPatternsOf = ({ width }: IntegerType): bigint[] => range(2 ** width).map(BigInt);
const countOf = (types: readonly IntegerType[], extra: number): number =>
  types.reduce((count, { width }) => count * (2 ** width + extra), 1);

export interface Variant {
  readonly module: Operation;
  /** All there are, poison included. */
  readonly inputs: readonly Data[][];
}

function* variantsAt(excerpt: Operation, narrow: (type: Type) => Type): Generator<Variant> {
  const narrowed = new Cloner(({ type }) => narrow(type)).cloneOp(excerpt);
  const fn = narrowed.regions[0].body.ops[0];
  const { arguments: args, ops, terminator } = fn.regions[0].body;
  func.Func.update(fn, { function_type: FunctionType.get(typesOf(args), typesOf(terminator.operands)) });
  const constants = ops.filter(({ def }) => def === arith.Constant);
  const [parameters, constantTypes] = [args, constants.map(({ result }) => result)].map((values) =>
    typesOf(values).filter(isInteger),
  );
  if (countOf(parameters, 1) > MAX_INPUTS || countOf(constantTypes, 0) > MAX_VARIANTS) return;
  const inputs = combinations<Data>(
    parameters.map((type) => [...bitPatternsOf(type).map((bits) => numberOfBits(type, bits)), poison]),
  );
  for (const values of combinations(constantTypes.map(bitPatternsOf))) {
    for (const [i, op] of constants.entries()) op.setAttribute("value", IntegerAttr.get(constantTypes[i], values[i]));
    if (!findProblem(narrowed)) yield { module: new Cloner().cloneOp(narrowed), inputs };
  }
}

/** An `excerpt` of nothing but integer arithmetic, at small widths and with every value for each of its constants. */
export function* narrowVariants(excerpt: Operation): Generator<Variant> {
  const { arguments: args, ops } = excerpt.regions[0].body.ops[0].regions[0].body;
  const types = typesOf([...args, ...ops.flatMap(({ results }) => results)]);
  if (!types.every(isInteger) || ops.some(({ regions }) => regions.length > 0)) return;
  const widths = [...new Set(types.map(({ width }) => width))].filter((width) => width > 1).sort((a, b) => a - b);
  for (const targets of NARROW_WIDTHS.filter(({ length }) => length >= widths.length))
    yield* variantsAt(excerpt, (type) =>
      isInteger(type) ? IntegerType.get(targets[widths.indexOf(type.width)] ?? 1, type.signedness) : type,
    );
}
