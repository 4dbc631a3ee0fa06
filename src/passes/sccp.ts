import {
  Block,
  Builder,
  definePass,
  isRemovable,
  materializeConstant,
  type Operation,
  type Region,
  type Rewriter,
  required,
  type Value,
} from "../dialects/kit.ts";
import { constantHome } from "../rewrite/constant-pool.ts";
import { findConstants } from "./analysis/constants.ts";

/** Replaces each value inside `root` that is the same constant on every path that can run. */
function propagateConstants(root: Operation, rewriter: Rewriter): void {
  const constantOf = findConstants(root);
  const built = new Map<Region, Map<string, Value>>();

  /** Gives whether `value` is now unused. */
  const replace = (value: Value, site: Operation): boolean => {
    const known = constantOf(value);
    if (!known) return false;
    const home = constantHome(required(value.block?.region, "region"), root);
    const constants = built.get(home) ?? new Map<string, Value>();
    built.set(home, constants);
    const key = `${known.dialect} ${known.value.id} ${value.type.id}`;
    const staging = new Builder(new Block(), undefined, value.location);
    const constant =
      constants.get(key) ?? materializeConstant(rewriter.context, known.dialect, staging, known.value, value.type);
    const change = (replacement: Value) => (): void => {
      for (const op of staging.block.ops.reverse()) home.body.insert(op, home.body.first);
      value.replaceUsesWith(replacement);
    };
    if (!constant || !rewriter.apply("propagate-constant", site, change(constant))) return false;
    constants.set(key, constant);
    return true;
  };

  const blocksOf = ({ regions }: Operation): Block[] => regions.flatMap(({ blocks }) => blocks.reverse());
  const pending = blocksOf(root);
  for (let block = pending.pop(); block; block = pending.pop()) {
    for (const op of block.ops) {
      const replaced = op.results.filter((result) => replace(result, op));
      if (replaced.length > 0 && !op.isUsed && isRemovable(op)) rewriter.eraseDead(op);
      else for (const inner of blocksOf(op)) pending.push(inner);
    }
    for (const argument of block.arguments) replace(argument, required(block.parentOp, "owner"));
  }
}

export const sccp = definePass({
  name: "sccp",
  summary: "Propagates constants through branches, regions and calls, ignoring code that cannot run",
  run: propagateConstants,
});
