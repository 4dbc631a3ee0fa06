// An op's meaning is its lowering: the interpreter runs the ops that the compiler would make of it.
import { inputsOf, meansAsLowered } from "../../builder/meaning.ts";
import { refuse } from "../../builder/refusal.ts";
import type { TensorProgram } from "../../builder/tensor.ts";
import { DiagnosticError, type Operation, type Value } from "../../dialects/kit.ts";
import * as hlo from "../../dialects/stablehlo/ops.ts";
import { scopeIn } from "./lower.ts";
import { LOWERINGS } from "./lowerings.ts";

function lowerAlone(op: Operation, program: TensorProgram, args: readonly Value[]): Value[] {
  const scope = scopeIn(program);
  scope.bind(inputsOf(op), args);
  try {
    scope.lower(op);
  } catch (error) {
    if (error instanceof DiagnosticError) refuse(error.diagnostic.message.replace(/^.*?cannot be compiled: /, ""));
    throw error;
  }
  return op.results.map(scope.materialize);
}

/** `rng` is left out, since any numbers would be right. */
export function giveMeanings(): void {
  for (const def of LOWERINGS.keys()) if (def !== hlo.Rng) meansAsLowered(def, lowerAlone);
}
