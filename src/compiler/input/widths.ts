import { elementOf, isNumberType, type Operation } from "../../dialects/kit.ts";
import { cannotCompile } from "../unsupported.ts";

export const MAX_WIDTH = 64;

/** Runs before fusion, which merges the locations of ops. */
export function refuseWideNumbers(module: Operation): void {
  module.walk((op) => {
    for (const { type } of op.results) {
      const element = elementOf(type);
      if (isNumberType(element) && element.width > MAX_WIDTH)
        cannotCompile(op, `'${element}' is wider than ${MAX_WIDTH} bits`);
    }
  });
}
