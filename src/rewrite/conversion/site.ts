import type { Block } from "../../ir/block.ts";
import { Builder } from "../../ir/builder.ts";
import { sameItems } from "../../ir/lists.ts";
import { InvalidChange } from "../../ir/observer.ts";
import type { Operation } from "../../ir/operation.ts";
import { symbolReferences } from "../../ir/symbols.ts";
import type { Type } from "../../ir/types.ts";
import { Value } from "../../ir/value.ts";
import type { Bridges } from "./bridges.ts";
import type { TypeConverter } from "./type-converter.ts";

/** The ops inside `table`, outside other symbol tables, by each symbol that they refer to. */
function indexSymbolUsers(table: Operation): Map<string, Operation[]> {
  const users = new Map<string, Operation[]>();
  const visit = (op: Operation): void => {
    for (const { path } of symbolReferences(op)) {
      const known = users.get(path[0]);
      if (known) known.push(op);
      else users.set(path[0], [op]);
    }
    if (op === table || !op.def.is.symbolTable)
      for (const region of op.regions) for (const block of region.blocks) block.ops.forEach(visit);
  };
  visit(table);
  return users;
}

/** What a conversion rule reaches converted values and types through. */
export class ConversionSite<Types extends TypeConverter = TypeConverter> {
  private readonly symbolUsers = new Map<Operation, Map<string, Operation[]>>();

  constructor(
    readonly types: Types,
    private readonly bridges: Bridges,
  ) {}

  private typesFor(type: Type): readonly Type[] {
    const types = this.types.typesFor(type);
    if (!types) throw new InvalidChange(`the type '${type}' cannot be converted`);
    return types;
  }

  /** The one type that stands for `type`. */
  type(type: Type): Type {
    const types = this.typesFor(type);
    if (types.length !== 1) throw new InvalidChange(`the type '${type}' becomes ${types.length} types, not one`);
    return types[0];
  }

  /** The one value that stands for `original`. */
  value(original: Value): Value {
    return this.bridges.convert(original, this.type(original.type).alone)[0];
  }

  /** The values that stand for `originals`, in one list. */
  values(originals: readonly Value[]): Value[] {
    return originals.flatMap((original) => this.bridges.convert(original, this.typesFor(original.type)));
  }

  /** `original` as values of other types than the converter's own. */
  valuesAs(original: Value, types: readonly Type[]): readonly Value[] {
    return this.bridges.convert(original, types);
  }

  /** Replaces the results of `op` by `values`: one of any type for each, or else as many as each type becomes. */
  replace(op: Operation, values: Value | readonly Value[]): void {
    const list = values instanceof Value ? [values] : values;
    const b = Builder.before(op);
    const counts = op.results.map(({ type }) => this.types.typesFor(type)?.length ?? 1);
    const isSplit = counts.reduce((sum, count) => sum + count, 0) === list.length;
    if (!isSplit && list.length !== op.resultCount)
      throw new InvalidChange(`replaced ${op.resultCount} results with ${list.length} values`);
    let end = 0;
    for (const result of op.results) {
      const start = end;
      end += isSplit ? counts[result.index] : 1;
      this.bridges.replace(b, result, list.slice(start, end));
    }
    op.erase();
  }

  /**
   * Gives the arguments of `block` their converted types, or those that `typesFor` says. The same rewrite must convert
   * whatever passes values to the block.
   */
  convertSignature(block: Block, typesFor: (type: Type) => readonly Type[] = (type) => this.typesFor(type)): void {
    const replaced = new Set<Value>();
    for (const argument of block.arguments) {
      const types = typesFor(argument.type);
      if (sameItems(types, argument.type.alone)) continue;
      const fresh = types.map((type) => block.addArgument(type, argument.location, argument.index));
      this.bridges.replace(new Builder(block, block.first, argument.location), argument, fresh);
      replaced.add(argument);
    }
    if (replaced.size > 0) block.eraseArguments((argument) => replaced.has(argument));
  }

  /** The ops that referred to the symbol `name` of `table` when this was first asked, and have not been erased. */
  usersOfSymbol(table: Operation, name: string): Operation[] {
    const users = this.symbolUsers.get(table) ?? indexSymbolUsers(table);
    this.symbolUsers.set(table, users);
    return [...new Set(users.get(name))].filter(({ isErased }) => !isErased);
  }
}
