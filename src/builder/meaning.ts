import * as func from "../dialects/func/ops.ts";
import {
  type AnyOpDef,
  Block,
  Builder,
  constantAttribute,
  type Data,
  DYNAMIC,
  type Machine,
  NoSemantics,
  type OpDef,
  type Operation,
  Region,
  type Rule,
  ShapedData,
  type Slots,
  TensorType,
  type Type,
  UnrankedTensorType,
  type Value,
  type View,
} from "../dialects/kit.ts";
import { setObserver } from "../ir/observer.ts";
import { type Build, lowering, type PlainType, Site } from "./lowering.ts";
import { Refusal } from "./refusal.ts";
import { TensorProgram } from "./tensor.ts";

/** The operands of `op`, and then what its regions capture. */
export const inputsOf = (op: Operation): Value[] => [...op.operands, ...op.regions.flatMap(({ captures }) => captures)];

/** Builds the results of `op` in `program`, where `args` stand for its inputs. */
type BuildApart = (op: Operation, program: TensorProgram, args: readonly Value[]) => readonly Value[];

/** A region, in no program, that gives what `op` does for operands of `types`. */
function loweredApart(op: Operation, types: readonly Type[], build: BuildApart): Region {
  const observer = setObserver(undefined);
  try {
    const block = new Block(types, op.location);
    const program = new TensorProgram(new Block(), new Builder(block, undefined, op.location));
    program.builder.create(func.Return, { values: build(op, program, block.arguments) });
    return new Region(block);
  } catch (error) {
    throw error instanceof Refusal ? new NoSemantics(error.message) : error;
  } finally {
    setObserver(observer);
  }
}

/** `type`, with the rank of `data` if it has none. */
function ranked(type: Type, data: Data): Type {
  if (!(type instanceof UnrankedTensorType && data instanceof ShapedData)) return type;
  return TensorType.get(
    data.shape.map(() => DYNAMIC),
    type.element,
  );
}

/** The IR does not change while a machine runs it, so each op is lowered once for the types that it meets. */
const lowered = new WeakMap<Machine, Map<Operation, { key: string; region: Region }>>();

/** Lets the interpreter run the ops of `def` as `build` lowers them, unless they have a meaning of their own. */
export function meansAsLowered(def: AnyOpDef, build: BuildApart, plainType: PlainType = (type): Type => type): void {
  const evaluate = (
    args: Record<string, Data | readonly Data[]>,
    { op }: { op: Operation },
    machine: Machine,
  ): Data[] => {
    const inputs = inputsOf(op);
    const operands = def.operandGroups.list.flatMap(({ name }) => args[name] ?? []);
    const given = inputs.map((input, i) => operands[i] ?? machine.read(input));
    const types = inputs.map(({ type }, i) => ranked(plainType(type), given[i]));
    const key = types.map(({ id }) => id).join();
    const regions = lowered.get(machine) ?? new Map<Operation, { key: string; region: Region }>();
    const known = regions.get(op);
    const region = known?.key === key ? known.region : loweredApart(op, types, build);
    lowered.set(machine, regions.set(op, { key, region }));
    return machine.call(region, given);
  };
  Object.assign(def.spec, { evaluate: def.spec.evaluate ?? evaluate });
}

/** The interpreter runs these rules for their ops, so it cannot judge them. */
export const rulesThatAreMeanings: Set<string> = new Set();

/**
 * Gives a function like `lowering`, for a dialect whose ops mean what they are lowered to: it also lets the interpreter
 * run the op that way. `plainType` gives the builtin type that stands for each of the dialect's own.
 */
export function defining(plainType: PlainType): <S extends Slots>(def: OpDef<S>, build: Build<View<S>>) => Rule {
  return (def, build) => {
    const buildApart: BuildApart = (op, program, args) => {
      const site = new Site(program, plainType);
      const inputs = inputsOf(op);
      // The constants that its regions use are found again from their ops.
      const isAdopted = (_: Value, i: number): boolean => i < op.operandCount || !constantAttribute(inputs[i]);
      site.adopt(inputs.filter(isAdopted), args.filter(isAdopted));
      return [build(def.view(op), site)].flat().map((result, i) => site.valueOf(result, op.resultAt(i).type));
    };
    const rule = lowering(def, build, undefined, plainType);
    if (!def.spec.evaluate) rulesThatAreMeanings.add(rule.name);
    meansAsLowered(def, buildApart, plainType);
    return rule;
  };
}
