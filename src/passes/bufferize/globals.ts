import { type Attribute, Builder, type MemRefType, type Operation, required, symbolName } from "../../dialects/kit.ts";
import { Global } from "../../dialects/memref/ops.ts";

/** The constant globals of one symbol table. Equal constants share one. */
export class ConstantGlobals {
  private readonly byValue = new Map<Attribute, string>();
  private readonly taken = new Set<string | undefined>();
  private clashes = 0;

  constructor(
    private readonly table: Operation,
    private readonly alignment: number | undefined,
  ) {
    for (const op of table.regions[0].body.ops) {
      this.taken.add(symbolName(op));
      const global = Global.match(op);
      const isPlain =
        global?.constant && global.alignment === alignment && !global.type.layout && !global.type.memorySpace;
      if (isPlain && global.initial_value && !this.byValue.has(global.initial_value))
        this.byValue.set(global.initial_value, global.sym_name);
    }
  }

  /** The name of the global that holds `value`, which `user` needs. */
  nameOf(value: Attribute, type: MemRefType, user: Operation): string {
    const known = this.byValue.get(value);
    if (known !== undefined) return known;
    const stem = `__constant_${type.shape.join("x")}x${type.element}`;
    let name = stem;
    while (this.taken.has(name)) name = `${stem}_${this.clashes++}`;
    this.taken.add(name);
    this.byValue.set(value, name);
    Builder.before(required(this.table.regions[0].body.first, "op")).located(user.location).create(Global, {
      sym_name: name,
      sym_visibility: "private",
      type,
      initial_value: value,
      constant: true,
      alignment: this.alignment,
    });
    return name;
  }
}
