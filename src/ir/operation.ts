import { type Attribute, compareNames, DictionaryAttr, type NamedAttribute } from "./attributes.ts";
import { type Block, Region } from "./block.ts";
import type { Location } from "./location.ts";
import { InvalidChange, observer } from "./observer.ts";
import type { AnyOpDef } from "./op-definition.ts";
import type { Capabilities } from "./op-spec.ts";
import type { Trait } from "./traits.ts";
import type { Type } from "./types.ts";
import { Use, Value } from "./value.ts";

const NONE: readonly never[] = [];

/** An op's inherent attributes, in the order of its definition's `attributeNames`. */
export type Properties = readonly (Attribute | undefined)[];

/** Any op of any dialect. `def` says which; `def.view(op)` reads its parts by name. */
export class Operation {
  block: Block | undefined = undefined;
  previous: Operation | undefined = undefined;
  next: Operation | undefined = undefined;
  /** Rises along a block. */
  position = 0;
  /** Scratch space for the greedy driver. */
  isQueued = false;
  isErased = false;
  uses: readonly Use[] = NONE;
  readonly results: readonly Value[] = NONE;
  readonly regions: readonly Region[] = NONE;
  successors: readonly Block[] = NONE;
  /** Where each edge is in its successor's `predecessors`, so that removing it takes no search. */
  private edgePlaces: number[] | undefined = undefined;

  /** Builds an op as given, in no block. A region that belongs to another op gives up its blocks. */
  constructor(
    readonly def: AnyOpDef,
    public location: Location,
    operands: readonly Value[],
    resultTypes: readonly Type[],
    /** Change them with `setAttribute`. */
    public properties: Properties = NONE,
    /** The discardable attributes. Change them with `setAttribute`. */
    public attributes: DictionaryAttr = DictionaryAttr.empty,
    regions: readonly Region[] = NONE,
    successors: readonly Block[] = NONE,
  ) {
    if (operands.length > 0) this.uses = makeUses(this, operands);
    if (resultTypes.length > 0) {
      const results = new Array<Value>(resultTypes.length);
      for (let i = 0; i < results.length; i++) results[i] = new Value(resultTypes[i], this, i);
      this.results = results;
    }
    if (regions.length > 0) this.regions = regions.map((region) => this.adopt(region));
    if (successors.length > 0) this.successors = [...successors];
    if (successors.length > 0) this.setEdges(true);
    observer?.remember(() => this.setLinked(false));
    observer?.changed(this);
  }

  private adopt(given: Region): Region {
    const region = given.parentOp ? new Region() : given;
    if (region !== given) region.takeBlocks(given);
    region.parentOp = this;
    return region;
  }

  get name(): string {
    return this.def.name;
  }

  /** A snapshot. In a hot loop, read `uses`. */
  get operands(): Value[] {
    return this.uses.map((use) => use.value);
  }

  operand(index: number): Value {
    return this.uses[index].value;
  }

  get result(): Value {
    return this.results[0];
  }

  get parentOp(): Operation | undefined {
    return this.block?.region?.parentOp;
  }

  get isUsed(): boolean {
    for (const result of this.results) if (result.firstUse) return true;
    return false;
  }

  has(trait: Trait): boolean {
    return this.def.traits.has(trait);
  }

  /** The op's answer, if its definition has this capability. */
  ask<Name extends keyof Capabilities>(capability: Name): Capabilities[Name] | undefined {
    return this.def.answer(capability, this);
  }

  /** Whether `other` is this op or inside it. */
  contains(other: Operation | undefined): boolean {
    for (let inner = other; inner; inner = inner.parentOp) if (inner === this) return true;
    return false;
  }

  /** Both must be in one block. */
  isBefore(other: Operation): boolean {
    return this.position < other.position;
  }

  /** The nearest enclosing op that passes `test`. */
  findParent(test: (parent: Operation) => boolean): Operation | undefined {
    let parent = this.parentOp;
    while (parent && !test(parent)) parent = parent.parentOp;
    return parent;
  }

  /** An inherent or discardable attribute. */
  attribute(name: string): Attribute | undefined {
    const slot = this.def.attributeSlots.get(name);
    return slot === undefined ? this.attributes.get(name) : this.properties[slot];
  }

  /** The inherent attributes that are set, sorted by name. */
  get namedProperties(): NamedAttribute[] {
    const entries: NamedAttribute[] = [];
    for (const slot of this.def.sortedAttributeSlots) {
      const value = this.properties[slot];
      if (value) entries.push([this.def.attributeNames[slot], value]);
    }
    return entries;
  }

  /** Inherent and discardable attributes, sorted by name. */
  get allAttributes(): NamedAttribute[] {
    const inherent = this.namedProperties;
    return this.attributes.entries.length === 0
      ? inherent
      : [...inherent, ...this.attributes.entries].sort(compareNames);
  }

  /** Sets or removes an inherent or discardable attribute. */
  setAttribute(name: string, value: Attribute | undefined): void {
    const slot = this.def.attributeSlots.get(name);
    if (slot === undefined) this.setAttributes(this.properties, this.attributes.with(name, value));
    else this.setAttributes(Object.assign([...this.properties], { [slot]: value }), this.attributes);
  }

  setAttributes(properties: Properties, attributes: DictionaryAttr): void {
    const before = { properties: this.properties, attributes: this.attributes };
    this.properties = properties;
    this.attributes = attributes;
    observer?.remember(() => this.setAttributes(before.properties, before.attributes));
    observer?.changed(this);
  }

  setOperand(index: number, value: Value): void {
    this.uses[index].set(value);
  }

  /** Replaces the flat operand list. `def.update` changes a named group and keeps the segment sizes right. */
  setOperands(operands: readonly Value[]): void {
    const previous = this.uses;
    for (const use of previous) use.unlink();
    this.uses = makeUses(this, operands);
    observer?.remember(() => {
      for (const use of this.uses) use.unlink();
      this.uses = previous;
      for (const use of previous) use.link();
    });
    observer?.changed(this);
  }

  setSuccessors(successors: readonly Block[]): void {
    const previous = this.successors;
    this.setEdges(false);
    this.successors = [...successors];
    this.setEdges(true);
    observer?.remember(() => this.setSuccessors(previous));
    observer?.changed(this);
  }

  private setEdges(linked: boolean): void {
    if (this.successors.length === 0) return;
    if (linked) this.edgePlaces = this.successors.map(({ predecessors }) => predecessors.push(this) - 1);
    else for (let edge = this.successors.length - 1; edge >= 0; edge--) this.unlinkEdge(edge);
    this.block?.region?.noteEdgesChanged();
  }

  /** The successor's last predecessor takes this edge's place. */
  private unlinkEdge(edge: number): void {
    const successor = this.successors[edge];
    const place = this.edgePlaces?.pop() ?? 0;
    const moved = successor.predecessors.pop();
    const { length } = successor.predecessors;
    if (!moved?.edgePlaces || place === length) return;
    successor.predecessors[place] = moved;
    moved.edgePlaces[moved.edgePlaces.findIndex((at, i) => at === length && moved.successors[i] === successor)] = place;
  }

  private setLinked(linked: boolean): void {
    for (const use of this.uses) {
      if (linked) use.link();
      else use.unlink();
    }
    this.setEdges(linked);
    this.isErased = !linked;
  }

  moveBefore(anchor: Operation): void {
    anchor.block?.insert(this, anchor);
  }

  moveAfter(anchor: Operation): void {
    anchor.block?.insert(this, anchor.next);
  }

  /** Removes the op and all that it holds. Its results must end up unused. */
  erase(): void {
    if (this.isErased) throw new InvalidChange(`erased '${this.name}' twice`);
    this.block?.detach(this);
    this.walkPostOrder((op) => {
      op.setLinked(false);
      observer?.remember(() => op.setLinked(true));
      observer?.erased(op);
    });
  }

  /** Redirects the uses of each result to the matching value, and erases the op. */
  replaceWith(values: readonly Value[]): void {
    if (values.length !== this.results.length)
      throw new InvalidChange(`replaced ${this.results.length} results with ${values.length} values`);
    for (let i = 0; i < values.length; i++) this.results[i].replaceUsesWith(values[i]);
    this.erase();
  }

  /** Visits this op and then those inside it. `visit` may erase the op that it is given. */
  walk(visit: (op: Operation) => void): void {
    visit(this);
    if (!this.isErased) for (const region of this.regions) region.walk(visit);
  }

  /** Visits the ops inside and then this one. `visit` may erase the op that it is given. */
  walkPostOrder(visit: (op: Operation) => void): void {
    for (const region of this.regions)
      for (let block = region.entry; block; block = block.next)
        for (let op = block.first, next: Operation | undefined; op; op = next) {
          next = op.next;
          op.walkPostOrder(visit);
        }
    visit(this);
  }
}

function makeUses(owner: Operation, operands: readonly Value[]): Use[] {
  const uses = new Array<Use>(operands.length);
  for (let i = 0; i < uses.length; i++) uses[i] = new Use(owner, i, operands[i]);
  return uses;
}
