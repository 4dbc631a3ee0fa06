import type { Attribute } from "../ir/attributes.ts";
import type { Region } from "../ir/block.ts";
import type { Operation } from "../ir/operation.ts";
import type { Rewriter } from "./rewriter.ts";

declare module "../ir/op-spec.ts" {
  interface Capabilities {
    /** True to keep the constants of its regions inside them, although it is not isolated from above. */
    keepsConstants: boolean;
  }
}

/** The region at whose start the constants of `region` belong, when only what is inside `root` may change. */
export function constantHome(region: Region, root: Operation): Region {
  let home = region;
  for (let owner = home.parentOp; owner?.block?.region && owner !== root; owner = home.parentOp) {
    if (!owner.def.isRegistered || owner.def.is.isolatedFromAbove || owner.ask("keepsConstants")) break;
    home = owner.block.region;
  }
  return home;
}

/** Merges equal constants and gathers them at the start of their function, in the order that MLIR leaves them in. */
export class ConstantPool {
  private readonly known = new Map<Region, Map<Attribute, Operation[]>>();
  private readonly members = new Set<Operation | undefined>();

  constructor(
    private readonly rewriter: Rewriter,
    private readonly root: Operation,
  ) {}

  /** Gives false if `op` was merged into an equal constant. */
  add(op: Operation, value: Attribute): boolean {
    const home = op.block?.region && constantHome(op.block.region, this.root);
    if (!home) return true;
    const constants = this.known.get(home) ?? new Map<Attribute, Operation[]>();
    if (constants.size === 0) this.known.set(home, constants);
    const alike = constants.get(value);
    const equal = alike?.find(({ def, result }) => def.dialect === op.def.dialect && result.type === op.result.type);
    if (equal === op) return true;
    if (equal) return !this.rewriter.apply("merge-constants", op, () => op.replaceWith(equal.results));
    const { body } = home;
    const isInPlace = op.block === body && (!op.previous || this.members.has(op.previous));
    if (!isInPlace && !this.rewriter.apply("hoist-constant", op, () => body.insert(op, body.first))) return true;
    if (alike) alike.push(op);
    else constants.set(value, [op]);
    this.members.add(op);
    return true;
  }
}
