import { type Attribute, DictionaryAttr } from "../../ir/attributes.ts";
import { DenseElementsAttr, DenseResourceAttr, type ElementsAttr, elementBytes } from "../../ir/elements.ts";
import type { Operation } from "../../ir/operation.ts";
import type { RankedType } from "../../ir/types.ts";
import { allOps, type Strategy, strategy } from "./strategy.ts";

/** Constants with more elements than this are weights, whose values seldom matter. Smaller ones may be shapes. */
export const MAX_SMALL_ELEMENTS = 64;

/** An attribute of `op`. An unregistered op keeps the inherent ones apart, in one dictionary. */
export interface AttributeSite {
  readonly op: Operation;
  readonly name: string;
  readonly value: Attribute;
  set(value: Attribute | undefined): void;
}

function opaqueProperties({ def, properties: [all] }: Operation): DictionaryAttr {
  return !def.isRegistered && all instanceof DictionaryAttr ? all : DictionaryAttr.empty;
}

export function attributesOf(op: Operation): AttributeSite[] {
  const setOpaque = (name: string, value: Attribute | undefined): void => {
    const rest = opaqueProperties(op).with(name, value);
    op.setAttributes(rest.entries.length > 0 ? [rest] : [], op.attributes);
  };
  const sites = (entries: DictionaryAttr["entries"], set: typeof setOpaque): AttributeSite[] =>
    entries.map(([name, value]) => ({ op, name, value, set: (next) => set(name, next) }));
  return [
    ...sites(opaqueProperties(op).entries, setOpaque),
    ...sites(op.allAttributes, (name, value) => op.setAttribute(name, value)),
  ];
}

export function isNumbers(value: Attribute): value is DenseElementsAttr | DenseResourceAttr {
  return (
    value instanceof DenseElementsAttr || (value instanceof DenseResourceAttr && elementBytes(value.type.element) > 0)
  );
}

/** The first `count` elements of `constant` as a constant of `type`. Elided elements are zeros. */
export function leadingElements(
  constant: DenseElementsAttr | DenseResourceAttr,
  type: RankedType,
  count: number,
): DenseElementsAttr {
  const size = elementBytes(type.element);
  const stored = constant instanceof DenseElementsAttr ? constant.bytes : constant.resource.bytes;
  const bytes = new Uint8Array(stored && stored.length >= size * count ? size * count : size);
  bytes.set(stored?.subarray(0, bytes.length) ?? []);
  return DenseElementsAttr.fromBytes(type, bytes);
}

export function isSplat(constant: ElementsAttr): boolean {
  return constant instanceof DenseElementsAttr && constant.isSplat;
}

/** Each constant keeps its own first element, so that different ones stay different. */
function splatting(name: string, leastElements: number): Strategy {
  return strategy(
    name,
    (module) =>
      allOps(module)
        .flatMap(attributesOf)
        .flatMap(({ value, set }) =>
          isNumbers(value) && !isSplat(value) && value.type.elementCount >= leastElements ? { value, set } : [],
        ),
    (sites) => {
      for (const { value, set } of sites) set(leadingElements(value, value.type, 1));
    },
  );
}

export const splatWeights: Strategy = splatting("replacing weights", MAX_SMALL_ELEMENTS + 1);
export const splatConstants: Strategy = splatting("simplifying constants", 1);

/** What an attribute of `op` is when it is not given. */
function defaultOf({ op, name }: AttributeSite): Attribute | undefined {
  const slot = op.def.attributeSlots.get(name);
  return slot === undefined ? undefined : op.def.defaultProperties[slot];
}

export function isOptional(site: AttributeSite): boolean {
  const { def } = site.op;
  const slot = def.attributeSlots.get(site.name);
  const presence = slot === undefined ? "optional" : def.attributeKinds[slot].presence;
  return presence === "optional" || (presence === "defaulted" && site.value !== defaultOf(site));
}

export const dropAttributes: Strategy = strategy(
  "dropping attributes",
  (module) => allOps(module).flatMap(attributesOf).filter(isOptional),
  (sites) => {
    for (const site of sites) site.set(defaultOf(site));
  },
);
