import { type Attribute, DictionaryAttr } from "../../ir/attributes.ts";
import { Block, Region } from "../../ir/block.ts";
import { unknownLocation } from "../../ir/location.ts";
import type { AnyOpDef } from "../../ir/op-definition.ts";
import { Operation } from "../../ir/operation.ts";
import { NoneType } from "../../ir/types.ts";
import { BlockArgument, Value } from "../../ir/value.ts";
import { HeapOrder } from "../heap-order.ts";
import { withAddedProperties } from "../llvm-24.ts";
import { propertiesFrom } from "../properties.ts";
import { MAX_NESTING } from "../scanner.ts";
import type { Decoder } from "./decoder.ts";
import { Has, Section, Since } from "./encoding.ts";
import { readProperties } from "./properties.ts";
import type { EntryReader } from "./read-entries.ts";

export interface OpName {
  readonly def: AnyOpDef;
  /** Whether the writer knew the op, and so encoded its properties natively. */
  readonly wasRegistered: boolean;
}

/** The region being read. Its values take the numbers from `next` up to `end`. */
interface Frame {
  readonly blocks: readonly Block[];
  /** The values of all open regions up to the nearest isolated one. A value that is used early has a placeholder. */
  readonly values: (Value | undefined)[];
  next: number;
  readonly end: number;
  readonly depth: number;
}

const NONE: readonly never[] = [];
/** About how much longer the same ops are as text. */
const TEXT_BYTES_PER_BYTE = 4;

/** Reads the section that holds the ops. */
export class OpReader {
  private heapOrder: HeapOrder | undefined;
  private readonly knownRecords = new Map<Decoder, { def: AnyOpDef; given: Attribute }>();

  constructor(
    private readonly version: number,
    private readonly names: readonly OpName[],
    private readonly entries: EntryReader,
    private readonly propertyData: readonly Decoder[],
  ) {}

  /** The block of top-level ops. */
  file(d: Decoder): Block {
    const block = new Block();
    this.heapOrder = HeapOrder.forInput((d.end - d.offset) * TEXT_BYTES_PER_BYTE);
    this.block(d, block, { blocks: NONE, values: [], next: 0, end: 0, depth: 0 });
    if (block.arguments.length > 0) d.fail("the top-level block has arguments");
    return block;
  }

  private define(d: Decoder, frame: Frame, values: readonly Value[]): void {
    if (frame.next + values.length > frame.end) d.fail("a region has more values than it declares");
    for (const value of values) {
      const placeholder = frame.values[frame.next];
      while (placeholder?.firstUse) placeholder.firstUse.set(value);
      frame.values[frame.next++] = value;
    }
  }

  private operand(d: Decoder, { values }: Frame): Value {
    const index = d.number();
    const value = d.pick(values, "value", index) ?? new Value(NoneType.instance, undefined, 0);
    values[index] = value;
    return value;
  }

  /** The order of a value's uses has no meaning. */
  private skipUseListOrders(d: Decoder, valueCount: number): void {
    for (let left = valueCount > 1 ? d.count() : 1; left > 0; left--) {
      if (valueCount > 1) d.number();
      d.list(() => d.number(), d.flagged()[0]);
    }
  }

  private block(d: Decoder, block: Block, frame: Frame): void {
    const { entries, version } = this;
    const [opCount, hasArguments] = d.flagged();
    if (hasArguments) {
      block.arguments = d
        .list(() => {
          const [type, hasLocation] = version >= Since.optionalArgumentLocations ? d.flagged() : [d.number(), true];
          return [entries.type(d, type), hasLocation ? entries.location(d) : unknownLocation] as const;
        })
        .map(([type, location], i) => new BlockArgument(type, block, i, location));
      this.define(d, frame, block.arguments);
      if (version >= Since.useListOrders && d.byte()) this.skipUseListOrders(d, block.arguments.length);
    }
    for (let left = d.count(opCount); left > 0; left--) block.insert(this.operation(d, frame));
  }

  private region(d: Decoder, region: Region, values: Frame["values"], depth: number): void {
    if (depth > MAX_NESTING) d.fail(`nested more than ${MAX_NESTING} levels deep`);
    const blocks = d.list(() => new Block());
    if (blocks.length === 0) return;
    const start = values.length;
    const frame = { blocks, values, next: start, end: start + d.count(), depth };
    while (values.length < frame.end) values.push(undefined);
    for (const block of blocks) {
      region.insert(block);
      this.block(d, block, frame);
    }
    if (frame.next < frame.end) d.fail("a region has fewer values than it declares");
    values.length = start;
  }

  private properties(d: Decoder, { def, wasRegistered }: OpName): Attribute {
    const record = d.pick(this.propertyData, "properties");
    if (!wasRegistered) return this.entries.attribute(record.rest());
    if (!def.isRegistered)
      d.fail(
        `the properties of the unknown op '${def.name}' cannot be read: print the file with the tool that made it and --mlir-print-op-generic`,
      );
    const known = this.knownRecords.get(record);
    if (known?.def === def) return known.given;
    const given = readProperties(record, def, this.entries, this.version);
    this.knownRecords.set(record, { def, given });
    return given;
  }

  private operation(d: Decoder, frame: Frame): Operation {
    const { entries } = this;
    const name = d.pick(this.names, "operation name");
    const { def } = name;
    const parts = d.byte();
    const location = entries.location(d);
    const written = parts & Has.attributes ? entries.dictionary(d) : DictionaryAttr.empty;
    const given = parts & Has.properties ? this.properties(d, name) : undefined;
    const properties = propertiesFrom(def, given, location);
    const types = parts & Has.results ? d.list(() => entries.type(d)) : NONE;
    const operands = parts & Has.operands ? d.list(() => this.operand(d, frame)) : NONE;
    const successors = parts & Has.successors ? d.list(() => d.pick(frame.blocks, "successor")) : NONE;
    if (parts & Has.useListOrders) this.skipUseListOrders(d, types.length);
    const [regionCount, isIsolated] = parts & Has.regions ? d.flagged() : [0, false];
    const regions = regionCount > 0 ? d.list(() => new Region(), regionCount) : NONE;
    const all = withAddedProperties(def, written, given);
    const attributes = def.absorbAttributes(
      properties,
      typeof all === "string" ? d.refuse(`'${def.name}': ${all}`) : all,
    );
    const op = new Operation(def, location, operands, types, properties, attributes, regions, successors);
    this.define(d, frame, op.results);
    this.heapOrder?.add(op);
    if (regionCount === 0) return op;
    const [id, content] = isIsolated && this.version >= Since.isolatedSections ? d.section() : [Section.ir, d];
    if (id !== Section.ir) d.fail("expected a section of regions");
    for (const region of regions) this.region(content, region, isIsolated ? [] : frame.values, frame.depth + 1);
    return op;
  }
}
