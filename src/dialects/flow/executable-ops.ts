import {
  defineOp,
  flatSymbolRefAttr,
  lookupSymbol,
  type Operation,
  type OpParser,
  optionalAttr,
  StringAttr,
  type SymbolRefAttr,
  stringAttr,
  symbolIn,
  symbolNameAttr,
} from "../kit.ts";
import { parseCount, printCount, verifyCount } from "./count-region.ts";
import type { Kernel } from "./workgroups.ts";

const symbolAttributes = { sym_name: symbolNameAttr, sym_visibility: optionalAttr(stringAttr) };

function parseSymbol(p: OpParser): { sym_name: string; sym_visibility: string | undefined } {
  const visibility = p.optionalKeyword(["public", "private", "nested"]);
  return { sym_visibility: visibility === "public" ? undefined : visibility, sym_name: p.symbolName() };
}

export const ExecutableEnd = defineOp("flow.executable_end", {
  summary: "Ends an executable",
  traits: ["terminator"],
  parents: ["flow.executable"],
  format: "attr-dict",
});

export const Executable = defineOp("flow.executable", {
  summary: "A module of bodies for dispatches, and the names that they are exported under",
  attributes: symbolAttributes,
  regions: { body: "oneBlock" },
  traits: ["isolatedFromAbove", "symbol", "symbolTable"],
  implicitTerminator: ExecutableEnd.name,
  parse: (p) => ({ ...parseSymbol(p), discardable: p.attrDictWithKeyword(), body: p.ensureTerminator(p.region()) }),
  print(p, { op, sym_name, sym_visibility = "public", body }) {
    p.write(` ${sym_visibility} `);
    p.symbolName(sym_name);
    p.attrDict(op, op.def.attributeNames, true);
    p.write(" ");
    p.region(body, { terminators: false });
  },
});

export const Export = defineOp("flow.executable.export", {
  summary: "Names a function of an executable as the body of dispatches",
  attributes: { ...symbolAttributes, function_ref: flatSymbolRefAttr },
  regions: { count: "optionalBlock" },
  traits: ["isolatedFromAbove", "symbol"],
  parents: [Executable.name],
  parse(p) {
    const symbol = parseSymbol(p);
    const [alias] = p.eat("as") ? p.list("(", () => p.string()) : [];
    return {
      ...symbol,
      function_ref: symbol.sym_name,
      sym_name: alias ?? symbol.sym_name,
      count: parseCount(p, "workgroups"),
      discardable: p.attrDictWithKeyword(),
    };
  },
  print(p, { op, sym_name, sym_visibility = "public", function_ref, count }) {
    p.write(` ${sym_visibility} `);
    p.symbolName(function_ref);
    if (sym_name !== function_ref) p.print` as(${StringAttr.get(sym_name)})`;
    printCount(p, "workgroups", count);
    p.attrDict(op, op.def.attributeNames, true);
  },
  verifyRegions: ({ count }) => verifyCount(count),
});

/** The code that an export names, unless its executable is only declared. */
function exportedKernel(symbol: Operation | undefined): Kernel | undefined {
  const exported = Export.match(symbol);
  const module = symbol?.block?.ops.find(({ name }) => name === "builtin.module");
  const body = exported && module && symbolIn(module, exported.function_ref)?.ask("callableBody");
  return exported && body && !body.isEmpty ? { body, count: exported.count } : undefined;
}

/** Every entry point of a dispatch does the same, each for another device. */
export function kernelOf({
  op,
  entry_points,
}: {
  op: Operation;
  entry_points: readonly SymbolRefAttr[];
}): Kernel | undefined {
  return entry_points.map((symbol) => exportedKernel(lookupSymbol(op, symbol))).find(Boolean);
}
