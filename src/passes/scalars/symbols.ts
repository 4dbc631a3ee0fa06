import { Func } from "../../dialects/func/ops.ts";
import {
  ArrayAttr,
  type Attribute,
  type BlockArgument,
  DictionaryAttr,
  definePass,
  Equivalence,
  listOption,
  type Operation,
  type Rewriter,
  StringAttr,
  SymbolRefAttr,
  symbolName,
  symbolVisibility,
  unknownLocation,
} from "../../dialects/kit.ts";
import { entryOf } from "../bufferize/tensors.ts";
import { isSymbol, usersOfSymbols } from "../symbol-dce.ts";

export const symbolPrivatize = definePass({
  name: "symbol-privatize",
  summary: "Makes the symbols directly inside an op private",
  options: { exclude: listOption("The symbols that stay as they are") },
  run(root, rewriter, { exclude }) {
    for (const op of root.regions.flatMap(({ blocks }) => blocks.flatMap(({ ops }) => ops)))
      if (isSymbol(op) && symbolVisibility(op) !== "private" && !exclude.includes(symbolName(op) ?? ""))
        rewriter.apply("privatize-symbol", op, () => op.setAttribute("sym_visibility", StringAttr.get("private")));
  },
});

/** The same for functions that differ only in their names and locations. */
function fingerprint(fn: Operation): string {
  const attributes = fn.allAttributes.filter(([name]) => name !== "sym_name");
  const parts = [DictionaryAttr.get(attributes).id];
  fn.regions[0].walk((op) => {
    parts.push(op.def.id, op.attributes.id, ...op.properties.map((property) => property?.id ?? -1));
    parts.push(op.operands.reduce((total, { definingOp, index }) => total + (definingOp?.def.id ?? 0) + index, 0));
  });
  return parts.join();
}

/** `attribute` with `to` for each plain reference to `from`. */
function renamed(attribute: Attribute, from: SymbolRefAttr, to: SymbolRefAttr): Attribute {
  if (attribute instanceof ArrayAttr) return ArrayAttr.get(attribute.items.map((item) => renamed(item, from, to)));
  if (attribute instanceof DictionaryAttr)
    return DictionaryAttr.get(attribute.entries.map(([name, value]) => [name, renamed(value, from, to)]));
  return attribute === from ? to : attribute;
}

function mergeFunctions(rewriter: Rewriter, duplicate: Operation, kept: Operation, users: readonly Operation[]): void {
  const [from, to] = [duplicate, kept].map((fn) => SymbolRefAttr.get(Func.view(fn).sym_name));
  const changes = users.map((user) =>
    user.allAttributes.map(([name, value]) => ({ user, name, old: value, value: renamed(value, from, to) })),
  );
  // A reference from outside the module, or within an attribute of unknown syntax, cannot be renamed.
  if (!changes.every((entries) => entries.some(({ old, value }) => old !== value))) return;
  rewriter.apply("merge-duplicate-function", duplicate, () => {
    for (const { user, name, old, value } of changes.flat()) if (old !== value) user.setAttribute(name, value);
    duplicate.erase();
  });
}

export const duplicateFunctionElimination = definePass({
  name: "duplicate-function-elimination",
  summary: "Keeps the first of the functions that differ only in their names, be they public or not",
  anchor: "builtin.module",
  run(root, rewriter) {
    const users = usersOfSymbols(root);
    const distinct = new Map<string, Operation[]>();
    const functions = root.regions[0].body.ops.filter((op) => op.def === Func && !op.regions[0].isEmpty);
    for (const [fn, key] of functions.map((each) => [each, fingerprint(each)] as const)) {
      const candidates = entryOf(distinct, key, () => []);
      const kept = candidates.find((other) => new Equivalence().regions(other.regions[0], fn.regions[0]));
      const remaining = (users.get(fn) ?? []).filter(({ isErased }) => !isErased);
      if (!kept) candidates.push(fn);
      else mergeFunctions(rewriter, fn, kept, remaining);
    }
  },
});

export const stripDebugInfo = definePass({
  name: "strip-debuginfo",
  summary: "Forgets every location",
  run(root, rewriter) {
    rewriter.apply("strip-locations", root, () =>
      root.walk((op) => {
        op.location = unknownLocation;
        const args: BlockArgument[] = op.regions.flatMap(({ blocks }) => blocks.flatMap((block) => block.arguments));
        for (const argument of args) argument.ownLocation = unknownLocation;
      }),
    );
  },
});
