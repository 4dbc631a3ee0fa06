import { type Attribute, compareNames, DictionaryAttr, type NamedAttribute } from "./attributes.ts";
import { type Block, Region } from "./block.ts";
import { type Location, SourceLocation, unknownLocation } from "./location.ts";
import { InvalidChange, observer } from "./observer.ts";
import type { AnyOpDef } from "./op-definition.ts";
import type { Capabilities } from "./op-spec.ts";
import { Source } from "./source.ts";
import type { Trait } from "./traits.ts";
import type { Type } from "./types.ts";
import { Use, Value } from "./value.ts";

const NONE: readonly never[] = [];
const isUsed = (value: Value): boolean => value.isUsed;

/** An op's inherent attributes, in the order of its definition's `attributeNames`. */
export type Properties = readonly (Attribute | undefined)[];

/**
 * Any op of any dialect. `def` says which; `def.view(op)` reads its parts by name. Most of the time spent on a large
 * program goes to cache misses and the garbage collector, so a usual op holds no lists, and no object for its location.
 */
export class Operation {
  block: Block | undefined = undefined;
  previous: Operation | undefined = undefined;
  next: Operation | undefined = undefined;
  /** Rises along a block. */
  position = 0;
  /** Scratch space for the greedy driver. */
  isQueued = false;
  isErased = false;
  private firstUse: Use | undefined = undefined;
  private secondUse: Use | undefined = undefined;
  /** Set if there are more than two. */
  private allUses: readonly Use[] | undefined = undefined;
  private readonly firstResult: Value | undefined = undefined;
  /** Set if there are more than one. */
  private readonly allResults: readonly Value[] | undefined = undefined;
  private origin: Location | Source = unknownLocation;
  /** Where it is in its origin, if that is a source; otherwise -1. */
  private offset = -1;
  readonly regions: readonly Region[] = NONE;
  successors: readonly Block[] = NONE;
  /** Where each edge is in its successor's `predecessors`, so that removing it takes no search. */
  private edgePlaces: number[] | undefined = undefined;

  /** Builds an op as given, in no block. A region that belongs to another op gives up its blocks. */
  constructor(
    readonly def: AnyOpDef,
    location: Location,
    operands: readonly Value[],
    resultTypes: readonly Type[],
    /** Change them with `setAttribute`. */
    public properties: Properties = NONE,
    /** The discardable attributes. Change them with `setAttribute`. */
    public attributes: DictionaryAttr = DictionaryAttr.empty,
    regions: readonly Region[] = NONE,
    successors: readonly Block[] = NONE,
  ) {
    this.location = location;
    this.makeUses(operands);
    if (resultTypes.length > 1) this.allResults = this.makeResults(resultTypes);
    if (resultTypes.length > 0) this.firstResult = this.allResults?.[0] ?? new Value(resultTypes[0], this, 0);
    if (regions.length > 0) this.regions = regions.map(this.adopt, this);
    if (successors.length > 0) this.successors = [...successors];
    if (successors.length > 0) this.setEdges(true);
    observer?.remember(this.setLinked.bind(this, false));
    observer?.changed(this);
  }

  private makeResults(types: readonly Type[]): Value[] {
    return types.map((type, i) => new Value(type, this, i));
  }

  private makeUses(operands: readonly Value[]): void {
    const { length } = operands;
    const all = length > 2 ? new Array<Use>(length) : undefined;
    if (all) for (let i = 0; i < length; i++) all[i] = new Use(this, i, operands[i]);
    this.allUses = all;
    this.firstUse = all ? all[0] : length > 0 ? new Use(this, 0, operands[0]) : undefined;
    this.secondUse = all ? all[1] : length > 1 ? new Use(this, 1, operands[1]) : undefined;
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

  get location(): Location {
    const { origin } = this;
    return origin instanceof Source ? new SourceLocation(origin, this.offset) : origin;
  }

  set location(location: Location) {
    const isInSource = location instanceof SourceLocation;
    this.origin = isInSource ? location.source : location;
    this.offset = isInSource ? location.offset : -1;
  }

  get operandCount(): number {
    return this.allUses ? this.allUses.length : this.secondUse ? 2 : this.firstUse ? 1 : 0;
  }

  /** In a hot loop, prefer `use` and `operandCount`. */
  get uses(): readonly Use[] {
    const { firstUse, secondUse } = this;
    return this.allUses ?? (firstUse ? (secondUse ? [firstUse, secondUse] : [firstUse]) : NONE);
  }

  use(index: number): Use {
    return (index === 0 ? this.firstUse : index === 1 ? this.secondUse : this.allUses?.[index]) as Use;
  }

  /** A snapshot. */
  get operands(): Value[] {
    const values = new Array<Value>(this.operandCount);
    for (let i = 0; i < values.length; i++) values[i] = this.use(i).value;
    return values;
  }

  operand(index: number): Value {
    return this.use(index).value;
  }

  get resultCount(): number {
    return this.allResults ? this.allResults.length : this.firstResult ? 1 : 0;
  }

  /** In a hot loop, prefer `resultAt` and `resultCount`. */
  get results(): readonly Value[] {
    return this.allResults ?? (this.firstResult ? [this.firstResult] : NONE);
  }

  resultAt(index: number): Value {
    return (index === 0 ? this.firstResult : this.allResults?.[index]) as Value;
  }

  get result(): Value {
    return this.firstResult as Value;
  }

  get parentOp(): Operation | undefined {
    return this.block?.region?.parentOp;
  }

  get isUsed(): boolean {
    return this.allResults ? this.allResults.some(isUsed) : this.firstResult?.firstUse !== undefined;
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
    this.use(index).set(value);
  }

  /** Replaces the flat operand list. `def.update` changes a named group and keeps the segment sizes right. */
  setOperands(operands: readonly Value[]): void {
    const { uses: previous, allUses } = this;
    for (const use of previous) use.unlink();
    this.makeUses(operands);
    observer?.remember(() => {
      for (const use of this.uses) use.unlink();
      [this.allUses, this.firstUse, this.secondUse] = [allUses, previous[0], previous[1]];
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
    for (let i = 0, count = this.operandCount; i < count; i++) {
      if (linked) this.use(i).link();
      else this.use(i).unlink();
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
    if (this.regions.length > 0) this.walkPostOrder(Operation.retire);
    else Operation.retire(this);
  }

  private static retire(op: Operation): void {
    op.setLinked(false);
    observer?.remember(() => op.setLinked(true));
    observer?.erased(op);
  }

  /** Redirects the uses of each result to the matching value, and erases the op. */
  replaceWith(values: readonly Value[]): void {
    if (values.length !== this.resultCount)
      throw new InvalidChange(`replaced ${this.resultCount} results with ${values.length} values`);
    for (let i = 0; i < values.length; i++) this.resultAt(i).replaceUsesWith(values[i]);
    this.erase();
  }

  /** Visits this op and then those inside it. `visit` may erase the op that it is given. */
  walk(visit: (op: Operation) => void): void {
    visit(this);
    if (!this.isErased && this.regions.length > 0) for (const region of this.regions) region.walk(visit);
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
