import type { Block, Region } from "../../ir/block.ts";
import type { Operation } from "../../ir/operation.ts";
import type { Value } from "../../ir/value.ts";
import { verifyOwnParts } from "../../ir/verify-op.ts";
import { OpPrinter, type RegionStyle } from "../../syntax/op-printer.ts";
import { Names } from "./names.ts";

/** An op with more ops than this inside is shown without its regions, so that a rewrite costs the same in any program. */
const MAX_SHOWN_OPS = 8;
export const MAX_SHOWN_ELEMENTS = 16;
const PREDECESSOR_COMMENTS = /^( *\^.*:) {2}\/\/.*$/gm;
const decoder = new TextDecoder();

/** The ops inside `op`, unless there are too many to show. */
function shownInside(op: Operation): Operation[] | undefined {
  const found = [op];
  for (const { regions } of found)
    for (const region of regions)
      for (let block = region.entry; block; block = block.next)
        for (let inner = block.first; inner; inner = inner.next)
          if (found.push(inner) > MAX_SHOWN_OPS + 1) return undefined;
  return found.slice(1);
}

export const isShownWhole = (op: Operation): boolean => shownInside(op) !== undefined;

/** Names what has been made since the pass began, as it comes across it. */
class NamingPrinter extends OpPrinter {
  constructor(
    private readonly names: Names,
    generic = false,
    skipRegions = false,
  ) {
    super({ generic, skipRegions, elideElementsAbove: MAX_SHOWN_ELEMENTS }, new Map());
  }

  override nameOf(value: Value): string {
    this.names.ensure(value);
    return super.nameOf(value);
  }

  override operation(op: Operation): void {
    if (op.results.length > 0) this.names.ensure(op.result);
    super.operation(op);
  }

  override successor(block: Block): void {
    this.write(`^${this.names.ofBlock(block)}`);
  }

  override region(region: Region, style?: RegionStyle): void {
    if (this.options.skipRegions) this.write("{ ... }");
    else super.region(region, style);
  }
}

interface Entry {
  readonly text: string;
  readonly parent: Operation | undefined;
  readonly isWhole: boolean;
}

/** The text of each op as it last was. An erased or changed op can no longer be printed as it was, so this is kept ahead of time. */
export class OpTexts {
  private readonly known = new Map<Operation, Entry>();
  private readonly names: Names;
  private readonly namer: NamingPrinter;

  constructor(root: Operation) {
    this.names = new Names(root);
    this.namer = new NamingPrinter(this.names);
    root.walk((op) => this.refresh(op));
  }

  nameOf(value: Value): string {
    return this.namer.nameOf(value);
  }

  /** Only the generic form can show an invalid op, so `mayBeInvalid` has it checked first. */
  current(op: Operation, mayBeInvalid = false): string {
    const inside = shownInside(op);
    const isInvalid = mayBeInvalid && [op, ...(inside ?? [])].some(verifyOwnParts);
    const printer = new NamingPrinter(this.names, isInvalid, !inside);
    printer.operation(op);
    return Array.from(printer.chunks(), (chunk) => decoder.decode(chunk))
      .join("")
      .replace(PREDECESSOR_COMMENTS, "$1");
  }

  /** Nothing for an op that is new. */
  last(op: Operation): string | undefined {
    return this.known.get(op)?.text;
  }

  lastParent(op: Operation): Operation | undefined {
    return this.known.get(op)?.parent;
  }

  wasShownWhole(op: Operation): boolean {
    return this.known.get(op)?.isWhole === true;
  }

  refresh(op: Operation): void {
    if (op.isErased) this.known.delete(op);
    else this.known.set(op, { text: this.current(op), parent: op.parentOp, isWhole: isShownWhole(op) });
  }
}
