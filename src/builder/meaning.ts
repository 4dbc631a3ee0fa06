import * as func from "../dialects/func/ops.ts";
import {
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

/** The constants that its regions use are found again from their ops. */
function inputsOf(op: Operation): Value[] {
  const captured = op.regions.flatMap(({ captures }) => captures);
  return [...op.operands, ...captured.filter((value) => !constantAttribute(value))];
}

/** A region, in no program, that gives what `op` does for inputs of `types`. */
function loweredApart(op: Operation, types: readonly Type[], build: Build<Operation>, plainType: PlainType): Region {
  const observer = setObserver(undefined);
  try {
    const block = new Block(types, op.location);
    const program = new TensorProgram(new Block(), new Builder(block, undefined, op.location));
    const site = new Site(program, plainType);
    site.adopt(inputsOf(op), block.arguments);
    const values = [build(op, site)].flat().map((result, i) => site.valueOf(result, op.resultAt(i).type));
    program.builder.create(func.Return, { values });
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

/**
 * Gives a function like `lowering`, for a dialect whose ops mean what they are lowered to: it also lets the interpreter
 * run the op that way. `plainType` gives the builtin type that stands for each of the dialect's own.
 */
export function defining(plainType: PlainType): <S extends Slots>(def: OpDef<S>, build: Build<View<S>>) => Rule {
  return (def, build) => {
    const evaluate = (
      args: Record<string, Data | readonly Data[]>,
      { op }: { op: Operation },
      machine: Machine,
    ): Data[] => {
      const inputs = inputsOf(op);
      const operands = [
        ...def.operandGroups.list.flatMap(({ name }) => args[name] ?? []),
        ...inputs.slice(op.operandCount).map((value) => machine.read(value)),
      ];
      const types = inputs.map(({ type }, i) => ranked(plainType(type), operands[i]));
      const key = types.map(({ id }) => id).join();
      const regions = lowered.get(machine) ?? new Map<Operation, { key: string; region: Region }>();
      const known = regions.get(op);
      const region =
        known?.key === key ? known.region : loweredApart(op, types, (_, site) => build(def.view(op), site), plainType);
      lowered.set(machine, regions.set(op, { key, region }));
      return machine.call(region, operands);
    };
    Object.assign(def.spec, { evaluate: def.spec.evaluate ?? evaluate });
    return lowering(def, build, undefined, plainType);
  };
}
