// The region that gives a dispatch its number of workgroups.
import { indexType, type OpParser, type OpPrinter, Region, typesOf, type Verdict } from "../kit.ts";
import { GRID_RANK } from "./workgroups.ts";

/** `keyword(%workload: index) -> (index, index, index) { ... }`, if the keyword comes next. */
export function parseCount(p: OpParser, keyword: string): Region {
  if (!p.eat(keyword)) return new Region();
  const args = p.list("(", () => p.argument());
  p.optionalArrowTypes();
  return p.region(args);
}

export function printArguments(p: OpPrinter, { body }: Region): void {
  p.write("(");
  p.separated(body.arguments, (argument) => p.argument(argument));
  p.write(")");
}

export function printCount(p: OpPrinter, keyword: string, count: Region): void {
  if (count.isEmpty) return;
  p.write(` ${keyword}`);
  printArguments(p, count);
  p.write(" -> (index, index, index) ");
  p.region(count, { entryArguments: false });
}

export function verifyCount(count: Region): Verdict {
  const given = count.isEmpty ? undefined : typesOf(count.body.terminator.operands);
  const isGrid = !given || (given.length === GRID_RANK && given.every((type) => type === indexType));
  return !isGrid && "needs three indices as its number of workgroups";
}
