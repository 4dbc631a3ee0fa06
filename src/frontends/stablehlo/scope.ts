import type { ElementType } from "../../builder/element-types.ts";
import { inputsOf } from "../../builder/meaning.ts";
import { Refusal, refuse } from "../../builder/refusal.ts";
import type { ScalarExpr } from "../../builder/scalar.ts";
import { spellShape } from "../../builder/shapes.ts";
import type { TensorProgram } from "../../builder/tensor.ts";
import * as func from "../../dialects/func/ops.ts";
import {
  type AnyOpDef,
  type Block,
  Cloner,
  DiagnosticError,
  DYNAMIC,
  lookupSymbol,
  type OpDef,
  type Operation,
  opError,
  type Region,
  type Slots,
  TensorType,
  type Type,
  Value,
  type View,
} from "../../dialects/kit.ts";
import * as hlo from "../../dialects/stablehlo/ops.ts";
import { fromStorage, partTypesOf, tensorOf, toStorage, valueOfTensor } from "./boundary.ts";
import { type Element, HloTensor } from "./tensor.ts";

/** A tuple. A token is one with no members. */
export class HloTuple {
  constructor(readonly members: readonly HloValue[]) {}
}

/** A plain value is one that an op of another dialect gave. */
export type HloValue = HloTensor | HloTuple | Value;
export type Lower<Op> = (op: Op, scope: Scope) => HloValue | readonly HloValue[];

export interface Lowering {
  readonly def: AnyOpDef;
  readonly lower: Lower<Operation>;
  /** Whether it builds no loop or memory for tensors of one element, and so may stand in the region of a reduction. */
  readonly isFormula: boolean;
}

export function lowering<S extends Slots>(def: OpDef<S>, lower: Lower<View<S>>, isFormula = false): Lowering {
  return { def, isFormula, lower: (op, scope) => lower(def.view(op), scope) };
}

export const formulaLowering = <S extends Slots>(def: OpDef<S>, lower: Lower<View<S>>): Lowering =>
  lowering(def, lower, true);

/** What all the scopes of one function share. */
export interface Translation {
  readonly program: TensorProgram;
  readonly lowerings: ReadonlyMap<AnyOpDef, Lowering>;
  /** How many more ops may be lowered, since inlining can multiply them without limit. */
  budget: number;
}

const MAX_CALL_DEPTH = 200;
/** Formulas are walked recursively. */
const MAX_FORMULA_DEPTH = 1000;
const isOneElement = ({ type }: Value): boolean =>
  !(type instanceof TensorType) || (type.isStatic && type.elementCount === 1);

/** What stands for each value of a block. Whole functions are lowered at once, so that sizes stay symbolic throughout. */
export class Scope {
  readonly program: TensorProgram;
  private readonly bound = new Map<Value, HloValue>();

  constructor(
    private readonly translation: Translation,
    private readonly outer?: Scope,
    /** The functions that are being inlined. */
    private readonly callers: readonly Operation[] = [],
  ) {
    this.program = translation.program;
  }

  readonly value = (value: Value): HloValue => this.bound.get(value) ?? this.outer?.value(value) ?? value;

  /** It is adopted where it is first needed, and known from there on. */
  readonly tensor = (value: Value): HloTensor => {
    const found = this.value(value);
    if (found instanceof HloTensor) return found;
    const adopted = found instanceof Value ? tensorOf(this.program, found) : refuse("it needs a tensor, not a tuple");
    this.bound.set(value, adopted);
    return adopted;
  };

  /** The elements of a short list of sizes or offsets, or of a tensor of rank 0, as int64. */
  readonly integers = (value: Value): ScalarExpr[] => this.program.ints(this.tensor(value).real.list());

  typesOf(value: Value): ElementType[] {
    return partTypesOf(value.type);
  }

  bind(values: readonly Value[], lowered: readonly HloValue[]): void {
    for (const [i, value] of values.entries()) this.bound.set(value, lowered[i]);
  }

  /** `value` as a value of the lowered program, with the type that it had. */
  readonly materialize = (value: Value): Value => {
    const found = this.value(value);
    if (found instanceof HloTuple) refuse(`values of type '${value.type}' cannot leave StableHLO`);
    return found instanceof Value ? found : valueOfTensor(this.program, found, value.type);
  };

  private results(block: Block, args: readonly HloValue[]): HloValue[] {
    this.bind(block.arguments, args);
    for (let op = block.first; op?.next; op = op.next) this.lower(op);
    return block.terminator.operands.map((value) =>
      value.type instanceof TensorType ? this.tensor(value) : this.value(value),
    );
  }

  /** Lowers the ops of a region here, and gives what it returns. */
  run(region: Region, args: readonly HloValue[] = []): HloValue[] {
    return new Scope(this.translation, this, this.callers).results(region.body, args);
  }

  /** What a region on tensors of rank 0 gives for some elements, as a part of a formula. */
  apply(region: Region, args: readonly Element[]): Element[] {
    const { program } = this;
    const tensors = args.map((element) => HloTensor.single(program, element));
    const results = program.asScalars(() => this.run(region, tensors).map((result) => (result as HloTensor).item));
    const isTooDeep = results.flat().some(({ term }) => term.depth > MAX_FORMULA_DEPTH);
    return isTooDeep ? refuse(`its region is a chain of more than ${MAX_FORMULA_DEPTH} steps`) : results;
  }

  /** Adopts what `op`'s regions capture, which cannot wait until a formula is being built. */
  private adoptCaptures(op: Operation): void {
    for (const value of op.regions.flatMap(({ captures }) => captures))
      if (value.type instanceof TensorType) this.tensor(value);
  }

  /** What the function `name` gives for the operands of `op`. */
  call(op: Operation, name: string): readonly HloValue[] {
    const callee = func.Func.match(lookupSymbol(op, name));
    const { callers } = this;
    if (
      callee?.body.hasOneBlock &&
      !callee.no_inline &&
      !callers.includes(callee.op) &&
      callers.length < MAX_CALL_DEPTH
    )
      return new Scope(this.translation, undefined, [...callers, callee.op]).results(
        callee.body.body,
        op.operands.map(this.value),
      );
    this.refuseInFormula();
    const results = op.results.map(({ type }) => type);
    return this.program.builder.create(func.Call, { callee: name, args: op.operands.map(this.materialize), results });
  }

  refuseInFormula(): void {
    if (this.program.wantsScalars) refuse("a region that works on single elements may hold only elementwise ops");
  }

  /** An op of another dialect is copied. Any StableHLO in its regions is lowered in a later round. */
  private copy(op: Operation): readonly Value[] {
    const used = inputsOf(op);
    return this.program.builder.clone(op, new Cloner().map(used, used.map(this.materialize))).results;
  }

  /** Holds a result to its type, which may know sizes that the operands did not, or may be quantized. */
  private fitted(result: HloValue, type: Type, op: Operation): HloValue {
    if (!(result instanceof HloTensor && type instanceof TensorType)) return result;
    const message = `its operands give the shape ${spellShape(result.shape)}, which is not that of '${type}'`;
    if (result.rank !== type.rank) refuse(message);
    for (const [dim, size] of type.shape.entries())
      if (size !== DYNAMIC && result.shape[dim].known !== size)
        this.program.requireEqual(result.shape[dim], size, message);
    const holdsBits = op.def === hlo.Constant || op.def === hlo.BitcastConvert;
    return fromStorage(holdsBits ? result : toStorage(result, type), type);
  }

  private resultsOf(op: Operation): readonly HloValue[] {
    if (--this.translation.budget < 0) refuse("its function has too many ops, counting those that are inlined");
    const call = func.Call.match(op);
    if (call) return this.call(op, call.callee);
    const known = this.translation.lowerings.get(op.def);
    if (this.program.wantsScalars && !(known?.isFormula && op.results.every(isOneElement))) this.refuseInFormula();
    if (!known) return this.copy(op);
    this.adoptCaptures(op);
    const results = [known.lower(op, this)].flat();
    if (results.length !== op.resultCount) refuse(`it gives ${results.length} result(s), not ${op.resultCount}`);
    return results.map((result, i) => this.fitted(result, op.resultAt(i).type, op));
  }

  /** Runs `build` with new ops located at `op`, and makes a refusal an error there. */
  at<T>(op: Operation, build: () => T): T {
    const { location } = this.program.builder;
    this.program.locate(op.location);
    try {
      return build();
    } catch (error) {
      throw error instanceof Refusal ? new DiagnosticError(opError(op, `cannot be compiled: ${error.message}`)) : error;
    } finally {
      this.program.locate(location);
    }
  }

  lower(op: Operation): void {
    this.at(op, () => this.bind(op.results, this.resultsOf(op)));
  }
}
