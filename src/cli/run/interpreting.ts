import { stringToBytes } from "../../ir/spelling.ts";
import { InterpretedModel, opOnlyInterpreted } from "../../tools/calls/interpreted-model.ts";
import { writeOutput } from "../files.ts";
import type { Compilation } from "./compile-source.ts";

const print = (text: string): void => writeOutput("-", [stringToBytes(text)]);

/** The program in the interpreter, if that `isAskedFor`, or the program cannot do without it. */
export async function interpreted(
  { context, module }: Compilation,
  isAskedFor: boolean,
): Promise<InterpretedModel | undefined> {
  return isAskedFor || opOnlyInterpreted(module) ? InterpretedModel.open(context, module, print) : undefined;
}
