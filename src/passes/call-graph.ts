import { lookupSymbol, type Operation, required, SymbolRefAttr } from "../dialects/kit.ts";
import { isDiscardable, symbolsUsedBy } from "./symbol-dce.ts";

const hasBody = (op: Operation | undefined): boolean => op?.ask("callableBody")?.isEmpty === false;

/** The callable with a body that `call` is known to call. */
export function calleeOf(call: Operation): Operation | undefined {
  const callee = call.ask("call")?.callee;
  const target = callee instanceof SymbolRefAttr ? lookupSymbol(call, callee) : callee?.definingOp;
  return hasBody(target) ? target : undefined;
}

/** Visits `owner` and the ops inside it, except those of other callables. */
export function walkOwnOps(owner: Operation, visit: (op: Operation) => void): void {
  visit(owner);
  for (const region of owner.regions)
    for (let block = region.entry; block; block = block.next)
      for (let op = block.first; op; op = op.next) if (!hasBody(op)) walkOwnOps(op, visit);
}

/** Who calls whom inside `root` when this was built, and how often each symbol is used now. */
export class CallGraph {
  private readonly callees = new Map<Operation, Set<Operation>>();
  private readonly symbolsUsed = new Map<Operation, Operation[]>();
  private readonly useCounts = new Map<Operation, number>();

  constructor(private readonly root: Operation) {
    this.recountUses(root);
    root.walk((caller) => {
      if (!hasBody(caller)) return;
      const callees = new Set<Operation>();
      walkOwnOps(caller, (op) => {
        const callee = calleeOf(op);
        if (callee && root.contains(callee)) callees.add(callee);
      });
      this.callees.set(caller, callees);
      this.recountUses(caller);
    });
  }

  calls(caller: Operation, callee: Operation): boolean {
    return this.callees.get(caller)?.has(callee) === true;
  }

  calleesOf(caller: Operation): Operation[] {
    return [...(this.callees.get(caller) ?? [])];
  }

  /** Call this after changing or erasing `user`. */
  recountUses(user: Operation): void {
    const count = (symbols: readonly Operation[], step: number): void => {
      for (const symbol of symbols) this.useCounts.set(symbol, (this.useCounts.get(symbol) ?? 0) + step);
    };
    const used: Operation[] = [];
    if (!user.isErased) walkOwnOps(user, (op) => used.push(...symbolsUsedBy(op)));
    count(this.symbolsUsed.get(user) ?? [], -1);
    count(used, 1);
    this.symbolsUsed.set(user, used);
  }

  isDead(callable: Operation): boolean {
    return !this.useCounts.get(callable) && isDiscardable(callable, this.root);
  }

  diesWithItsOneUse(callable: Operation): boolean {
    return this.useCounts.get(callable) === 1 && isDiscardable(callable, this.root);
  }

  /** The groups of callables that call each other, callees first. This is Tarjan's algorithm on a stack of its own. */
  components(): Operation[][] {
    const components: Operation[][] = [];
    const open: Operation[] = [];
    const depthOf = new Map<Operation, number>();
    const path: { depth: number; lowest: number; callees: Iterator<Operation, undefined> }[] = [];
    const enter = (node: Operation): void => {
      const depth = open.push(node) - 1;
      depthOf.set(node, depth);
      path.push({ depth, lowest: depth, callees: required(this.callees.get(node), "callable").values() });
    };
    for (const start of this.callees.keys()) {
      if (!depthOf.has(start)) enter(start);
      for (let top = path.at(-1); top; top = path.at(-1)) {
        const callee = top.callees.next().value;
        if (callee) {
          const depth = depthOf.get(callee);
          if (depth === undefined) enter(callee);
          else top.lowest = Math.min(top.lowest, depth);
          continue;
        }
        path.pop();
        if (top.lowest < top.depth) path[path.length - 1].lowest = Math.min(path[path.length - 1].lowest, top.lowest);
        else {
          const component = open.splice(top.depth).reverse();
          for (const node of component) depthOf.set(node, Infinity);
          components.push(component);
        }
      }
    }
    return components;
  }
}
