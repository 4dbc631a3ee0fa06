import type { Attribute } from "./attributes.ts";
import type { Verdict } from "./diagnostics.ts";
import { ElementsAttr } from "./elements.ts";
import { mixHash } from "./interned.ts";
import { sameItems } from "./lists.ts";
import type { Operation } from "./operation.ts";
import type { Type } from "./types.ts";
import { typesOf } from "./value.ts";

/** An op's kind, inherent attributes, and operand and result types. Programs repeat a few of these. */
class Signature {
  private readonly def: Operation["def"];
  private readonly properties: Operation["properties"];
  private readonly operandTypes: readonly Type[];
  private readonly resultTypes: readonly Type[];

  constructor(op: Operation) {
    this.def = op.def;
    this.properties = op.properties;
    this.operandTypes = typesOf(op.operands);
    this.resultTypes = typesOf(op.results);
  }

  isOf(op: Operation): boolean {
    const { operandTypes, resultTypes, properties } = this;
    if (op.def !== this.def || op.operandCount !== operandTypes.length || op.resultCount !== resultTypes.length)
      return false;
    for (let i = 0; i < operandTypes.length; i++) if (op.operand(i).type !== operandTypes[i]) return false;
    for (let i = 0; i < resultTypes.length; i++) if (op.resultAt(i).type !== resultTypes[i]) return false;
    return op.properties === properties || sameItems(op.properties, properties);
  }
}

const PLACES = 128;

function placeOf(op: Operation): number {
  let hash = op.def.id;
  for (let i = 0; i < op.properties.length; i++) hash = mixHash(hash, op.properties[i]?.id ?? 0);
  for (let i = 0; i < op.operandCount; i++) hash = mixHash(hash, op.operand(i).type.id);
  if (op.resultCount > 0) hash = mixHash(hash, op.result.type.id);
  return hash % PLACES;
}

/** More than any list of strides or paddings has. */
const WEIGHT_ELEMENTS = 64;

const isWeight = (attribute: Attribute | undefined): boolean =>
  attribute instanceof ElementsAttr && attribute.type.elementCount > WEIGHT_ELEMENTS;

/** Some signatures that have passed a check. A new one may displace an older one. */
export class PassedSignatures {
  private latest: Signature | undefined = undefined;
  private readonly places = new Array<Signature | undefined>(PLACES).fill(undefined);

  has(op: Operation): boolean {
    return this.latest?.isOf(op) === true || this.places[placeOf(op)]?.isOf(op) === true;
  }

  add(op: Operation): void {
    // A weight must not be kept alive from here.
    if (op.properties.some(isWeight)) return;
    this.latest = this.places[placeOf(op)] = new Signature(op);
  }
}

/** `check`, which reads nothing but an op's signature, skipped where that has passed it already. */
export function oncePerSignature<View extends { readonly op: Operation }>(
  check: (view: View) => Verdict,
): (view: View) => Verdict {
  const passed = new PassedSignatures();
  return (view) => {
    if (passed.has(view.op)) return undefined;
    const verdict = check(view);
    if (!verdict) passed.add(view.op);
    return verdict;
  };
}
