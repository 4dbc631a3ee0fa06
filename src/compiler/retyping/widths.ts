import { elementOf, isNumberType, type Operation } from "../../dialects/kit.ts";
import { cannotCompile } from "../unsupported.ts";

export const MAX_WIDTH = 64;

/** Refuses wide numbers, and containers of anything but numbers. Runs before fusion, which merges the locations of ops. */
export function refuseOtherElements(module: Operation): void {
  module.walk((op) => {
    for (const { type } of op.results) {
      const element = elementOf(type);
      if (type !== element && !isNumberType(element)) cannotCompile(op, `values of type '${type}' are not supported`);
      if (isNumberType(element) && element.width > MAX_WIDTH)
        cannotCompile(op, `'${element}' is wider than ${MAX_WIDTH} bits`);
    }
  });
}
