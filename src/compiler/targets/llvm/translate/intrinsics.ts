import { IntegerAttr, type Operation } from "../../../../dialects/kit.ts";
import * as llvm from "../../../../dialects/llvm/ops.ts";
import { Operand, quoted, spellNumber, spellType } from "../writer/spelling.ts";
import { call, type IrWriter, intrinsicName } from "../writer/writer.ts";

export const INTRINSIC_PREFIX = "llvm.intr.";

const RESULT = -1;

/** The operands, or the result, whose types end an intrinsic's name. For most it is the result alone. */
const OVERLOADS: readonly (readonly [names: RegExp, positions: readonly number[]])[] = [
  [/^(assume|trap)$/, []],
  [/^(vector\.reduce\.f(add|mul)|vp\.reduce\..*)$/, [1]],
  [/^(is\.fpclass|sincos|prefetch|stackrestore|masked\.compressstore|.*\.with\.overflow)$/, [0]],
  [/^vector\.(reduce\..*|deinterleave2)$/, [0]],
  [/^masked\.(store|scatter)$/, [0, 1]],
  [/^mem(cpy|move)$/, [0, 1, 2]],
  [/^memset$/, [0, 2]],
  [/^(masked\.(load|gather)|get\.active\.lane\.mask|vector\.extract|experimental\.constrained\..*)$/, [RESULT, 0]],
  [/^(powi|vector\.insert)$/, [RESULT, 1]],
  [/^matrix\.multiply$/, [RESULT, 0, 1]],
];

/** The attributes that become the last arguments, in their order. */
// biome-ignore format: a table
const IMMEDIATES = [
  "is_int_min_poison", "is_zero_poison", "bit", "pos", "isVolatile", "rw", "hint", "cache",
  "rows", "columns", "lhs_rows", "lhs_columns", "rhs_columns",
];

function immediatesOf(op: Operation): Operand[] {
  return IMMEDIATES.filter((name) => op.def.attributeSlots.has(name))
    .map((name) => op.attribute(name))
    .flatMap((value) => (value instanceof IntegerAttr ? new Operand(value.type, spellNumber(value)) : []));
}

/** A masked access gives its alignment with its pointers, and a load always has lanes to fall back on. */
function maskedArguments(op: Operation, args: readonly Operand[], alignment: bigint): Operand[] {
  const isLoad = op.resultCount > 0;
  const pointers = isLoad ? 0 : 1;
  const aligned = args.with(
    pointers,
    new Operand(args[pointers].type, `align ${alignment || 1} ${args[pointers].name}`),
  );
  return isLoad && args.length < 3 ? [...aligned, new Operand(op.result.type, "poison")] : aligned;
}

function writeAssumption(w: IrWriter, op: Operation, [condition, ...bundled]: readonly Operand[]): Operand {
  const [tag] = llvm.Assume.view(op).op_bundle_tags ?? [];
  const assume = (text: string): Operand => w.value(llvm.voidType, `call void @llvm.assume${text}`);
  w.declare("void @llvm.assume(i1)");
  if (tag === undefined) return assume(`(${condition})`);
  // Only a true condition may have a bundle.
  if (condition.name !== "true") assume(`(${condition})`);
  return assume(`(i1 true) [ ${quoted(tag)}(${bundled.join(", ")}) ]`);
}

function writeRounding(w: IrWriter, op: Operation, name: string, source: Operand): Operand {
  const { roundingmode, fpExceptionBehavior, res } = llvm.ConstrainedFPTrunc.view(op);
  const callee = `${spellType(res.type)} @${name}`;
  w.declare(`${callee}(${spellType(source.type)}, metadata, metadata)`);
  const modes = `metadata !"round.${roundingmode}", metadata !"fpexcept.${fpExceptionBehavior}"`;
  return w.value(res.type, `call ${callee}(${source}, ${modes}) strictfp`);
}

/** `instruction` is `call` with its flags. */
export function writeIntrinsic(w: IrWriter, op: Operation, args: readonly Operand[], instruction: string): Operand {
  const short = op.name.slice(INTRINSIC_PREFIX.length);
  const result = op.results[0]?.type ?? llvm.voidType;
  const positions = OVERLOADS.find(([names]) => names.test(short))?.[1] ?? [RESULT];
  const name = intrinsicName(
    short,
    positions.map((position) => (position === RESULT ? result : args[position].type)),
  );
  if (op.def === llvm.Assume) return writeAssumption(w, op, args);
  if (op.def === llvm.ConstrainedFPTrunc) return writeRounding(w, op, name, args[0]);
  const alignment = short.startsWith("masked.") && op.def.attributeSlots.has("alignment") && op.attribute("alignment");
  const passed = alignment instanceof IntegerAttr ? maskedArguments(op, args, alignment.value) : args;
  // A struct takes no fastmath flags.
  return call(w, name, [...passed, ...immediatesOf(op)], result, llvm.isAggregate(result) ? "call" : instruction);
}
