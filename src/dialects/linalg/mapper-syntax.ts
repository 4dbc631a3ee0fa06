import { fastmath } from "../arith/ops.ts";
import {
  type AnyOpDef,
  type Attribute,
  Block,
  Builder,
  type DictionaryAttr,
  elementOf,
  Operation,
  type OpParser,
  type OpPrinter,
  Region,
  sameItems,
  type Value,
} from "../kit.ts";
import { Yield } from "./body-ops.ts";

// The bodies of `linalg.map` and `linalg.reduce`, which are written `{ op }` if they hold just one op.

/** Which arguments of the body the one op takes. */
export type PayloadOperands = (args: readonly Value[]) => readonly Value[];

export interface Payload {
  readonly def: AnyOpDef;
  readonly attributes: DictionaryAttr;
}

/** `{ name {attributes} }`, if a brace comes next. */
export function parsePayload(p: OpParser): Payload | undefined {
  if (!p.eat("{")) return undefined;
  const start = p.offset;
  const name = p.keyword();
  const def = p.context.op(name) ?? p.failOp(`has the unknown op '${name}' as its body`, start);
  const attributes = p.attrDict();
  p.expect("}");
  return { def, attributes };
}

/** The body that `payload` stands for, or else the one that comes next. */
export function parseBody(
  p: OpParser,
  payload: Payload | undefined,
  operands: readonly Value[],
  pick: PayloadOperands,
): Region {
  if (!payload) return p.region(p.optionalList("(", () => p.argument()));
  const location = p.locationAt(p.opStart);
  const types = operands.map(({ type }) => elementOf(type));
  const block = new Block(types, location);
  const b = new Builder(block, undefined, location);
  const properties: (Attribute | undefined)[] = [];
  const attributes = payload.def.absorbAttributes(properties, payload.attributes);
  const op = b.insert(
    new Operation(payload.def, location, pick(block.arguments), types.slice(-1), properties, attributes),
  );
  b.create(Yield, { values: op.results });
  return new Region(block);
}

function payloadOf({ first, terminator, arguments: args }: Block, pick: PayloadOperands): Operation | undefined {
  if (first?.next !== terminator || first.uses.length === 0 || first.regions.length > 0 || !first.def.isRegistered)
    return undefined;
  const isShort = terminator.uses.length === 1 && sameItems(terminator.operands, first.results);
  return isShort && sameItems(first.operands, pick(args)) ? first : undefined;
}

/** Prints the body before or after `printRest`, by whether it has the short form. */
export function printAroundBody(p: OpPrinter, region: Region, pick: PayloadOperands, printRest: () => void): void {
  const payload = payloadOf(region.body, pick);
  if (payload) {
    p.print` { ${payload.name}`;
    p.optionalDictionary(payload.allAttributes.filter(([, value]) => value !== fastmath.defaultValue));
    p.write(" }");
  }
  printRest();
  if (payload) return;
  p.indented(() => {
    p.newline();
    p.write("(");
    p.separated(region.body.arguments, (argument) => p.argument(argument));
    p.write(") ");
    p.region(region, { entryArguments: false });
  });
}
