// An op's meaning is its lowering: the interpreter runs the ops that the compiler would make of it.
import * as func from "../../dialects/func/ops.ts";
import {
  Block,
  Builder,
  type Data,
  DiagnosticError,
  type Machine,
  NoSemantics,
  type Operation,
  Region,
  typesOf,
  type Value,
} from "../../dialects/kit.ts";
import * as hlo from "../../dialects/stablehlo/ops.ts";
import { scopeAt } from "./lower.ts";
import { LOWERINGS } from "./lowerings.ts";

interface Lowered {
  readonly inputs: readonly Value[];
  /** It takes the inputs, and is in no function. */
  readonly region: Region;
}

/** For each machine, since the program may change between runs. */
const lowered = new WeakMap<Machine, Map<Operation, Lowered>>();

function lowerAlone(op: Operation): Lowered {
  const inputs = [...new Set([...op.operands, ...op.regions.flatMap(({ captures }) => captures)])];
  const block = new Block(typesOf(inputs), op.location);
  const b = new Builder(block, undefined, op.location);
  const scope = scopeAt(block, b);
  try {
    scope.bind(inputs, block.arguments);
    scope.lower(op);
    b.create(func.Return, { values: scope.at(op, () => op.results.map(scope.materialize)) });
  } catch (error) {
    throw error instanceof DiagnosticError
      ? new NoSemantics(error.diagnostic.message.replace(/^.*?cannot be compiled: /, "cannot be run: "))
      : error;
  }
  return { inputs, region: new Region(block) };
}

function evaluate(_: unknown, { op }: { readonly op: Operation }, machine: Machine): Data[] {
  const known = lowered.get(machine) ?? new Map<Operation, Lowered>();
  const { inputs, region } = known.get(op) ?? lowerAlone(op);
  lowered.set(machine, known.set(op, { inputs, region }));
  return machine.call(
    region,
    inputs.map((input) => machine.read(input)),
  );
}

/** Gives an `evaluate` to each op that has none. `rng` is left out, since any numbers would be right. */
export function giveMeanings(): void {
  for (const def of LOWERINGS.keys()) if (!def.spec.evaluate && def !== hlo.Rng) Object.assign(def.spec, { evaluate });
}
