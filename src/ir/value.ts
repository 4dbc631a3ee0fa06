import type { Block } from "./block.ts";
import type { TypeConstraint } from "./constraints.ts";
import type { Location } from "./location.ts";
import { InvalidChange, MistypedReplacement, observer } from "./observer.ts";
import type { Operation } from "./operation.ts";
import type { Type } from "./types.ts";

/** One operand of one op: a link in its value's use list. */
export class Use {
  nextUse: Use | undefined = undefined;
  previousUse: Use | undefined = undefined;

  constructor(
    readonly owner: Operation,
    readonly index: number,
    /** Change it with `set`. */
    public value: Value,
  ) {
    this.link();
  }

  set(value: Value): void {
    const previous = this.value;
    if (value === previous) return;
    this.unlink();
    this.value = value;
    this.link();
    observer?.remember(() => this.set(previous));
    observer?.redirected(this, previous);
  }

  /** @internal */
  link(): void {
    const first = this.value.firstUse;
    this.previousUse = undefined;
    this.nextUse = first;
    if (first) first.previousUse = this;
    this.value.firstUse = this;
  }

  /** @internal */
  unlink(): void {
    if (this.previousUse) this.previousUse.nextUse = this.nextUse;
    else this.value.firstUse = this.nextUse;
    if (this.nextUse) this.nextUse.previousUse = this.previousUse;
  }
}

/** An op's result or a block's argument. It never changes type, so narrowing it stays true. */
export class Value<out T extends Type = Type> {
  firstUse: Use | undefined = undefined;
  /** Scratch space for the printer: a number or a name. */
  label: number | string = -1;

  constructor(
    readonly type: T,
    /** The op that it is a result of. */
    readonly definingOp: Operation | undefined,
    /** Its position among the results or arguments. */
    public index: number,
  ) {}

  /** The block that holds its definition. */
  get block(): Block | undefined {
    return this.definingOp?.block;
  }

  get location(): Location {
    return (this.definingOp as Operation).location;
  }

  get isUsed(): boolean {
    return this.firstUse !== undefined;
  }

  get hasOneUse(): boolean {
    return this.firstUse !== undefined && this.firstUse.nextUse === undefined;
  }

  /** A snapshot, newest first. */
  get uses(): Use[] {
    const uses: Use[] = [];
    for (let use = this.firstUse; use; use = use.nextUse) uses.push(use);
    return uses;
  }

  /** The owner of each use, so an op may appear twice. */
  get users(): Operation[] {
    return this.uses.map((use) => use.owner);
  }

  is<Narrow extends Type>(constraint: TypeConstraint<Narrow>): this is Value<Narrow> {
    return constraint.test(this.type);
  }

  /** Narrows a value that is known to fit, and throws if it does not. */
  as<Narrow extends Type>(constraint: TypeConstraint<Narrow>): Value<Narrow> {
    if (this.is(constraint)) return this;
    throw new InvalidChange(`needs ${constraint.summary}, but has a value of type '${this.type}'`);
  }

  /** Redirects every use, or those that `where` accepts. A replacement has exactly the type that it replaces. */
  replaceUsesWith(replacement: Value, where?: (use: Use) => boolean): void {
    if (replacement.type !== this.type) throw new MistypedReplacement(this, replacement);
    for (let use = this.firstUse, next: Use | undefined; use; use = next) {
      next = use.nextUse;
      if (!where || where(use)) use.set(replacement);
    }
  }
}

export class BlockArgument<out T extends Type = Type> extends Value<T> {
  constructor(
    type: T,
    readonly owner: Block,
    index: number,
    public ownLocation: Location,
  ) {
    super(type, undefined, index);
  }

  override get block(): Block {
    return this.owner;
  }

  override get location(): Location {
    return this.ownLocation;
  }
}

export function typesOf<T extends Type>(values: readonly Value<T>[]): T[] {
  return values.map((value) => value.type);
}
