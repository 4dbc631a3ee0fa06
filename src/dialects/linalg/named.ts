import {
  type AffineMap,
  type AttributeSlots,
  type Builder,
  DictionaryAttr,
  type OpBehavior,
  type OpDef,
  type Operation,
  type OpParser,
  type OpPrinter,
  typesOf,
  type UncheckedFields,
  type Value,
  type View,
} from "../kit.ts";
import { indexingMapsAttr } from "./attributes.ts";
import { genericSlots } from "./generic.ts";
import { iteratorsWriting } from "./structured.ts";
import { StructuredOpDef } from "./structured-def.ts";
import { merged, type OperandLists, parseOperandLists, printOperandLists } from "./syntax.ts";

export type NamedSlots<A extends AttributeSlots = Record<never, never>> = typeof genericSlots & {
  attributes: A;
  successors: Record<never, never>;
};

/** Upstream caches the maps of many named ops under this name, and the generic form shows it. */
export const MEMOIZED_MAPS = "linalg.memoized_indexing_maps";

export interface NamedSpec<A extends AttributeSlots>
  extends Pick<OpBehavior<NamedSlots<A>>, "summary" | "verify" | "verifyRegions"> {
  readonly attributes: A;
  /** The loops that the last map leaves out are reductions, unless `isParallel`. */
  maps(op: View<NamedSlots<A>>): readonly AffineMap[];
  readonly isParallel?: true;
  readonly showsMemoizedMaps?: true;
  /** The number of inputs, given the attributes as they were written. */
  arity(attributes: DictionaryAttr): number;
  /** The new element of the output, from an element of each operand. */
  body(b: Builder, args: readonly Value[], op: View<NamedSlots<A>>): Value;
  /** Inherent attributes that are written before the dictionary. */
  readonly prefix?: {
    readonly names: readonly string[];
    parse(p: OpParser): DictionaryAttr;
    /** What is stored for those that are left out. */
    defaults?(lists: OperandLists): DictionaryAttr;
    print(p: OpPrinter, op: View<NamedSlots<A>>): void;
  };
}

/** An op of the form `name {attributes} ins(...) outs(...) -> types`, whose maps and body go without saying. */
export function namedOp<A extends AttributeSlots>(mnemonic: string, spec: NamedSpec<A>): OpDef<NamedSlots<A>> {
  const { summary, attributes, verify, verifyRegions, prefix } = spec;
  const listsOf = (op: Operation): [Value[], Value[]] => [op.def.operandsOf(op, 0), op.def.operandsOf(op, 1)];
  const hidden = ["operandSegmentSizes", MEMOIZED_MAPS, ...(prefix?.names ?? [])];
  return new StructuredOpDef<NamedSlots<A>>(mnemonic, {
    ...genericSlots,
    summary,
    attributes,
    verify,
    verifyRegions,
    destinations: ({ op }) => listsOf(op)[1],
    loops(view) {
      const indexingMaps = spec.maps(view);
      const written = indexingMaps.at(-1);
      const iteratorTypes = written ? iteratorsWriting(written) : [];
      return { indexingMaps, iteratorTypes: spec.isParallel ? iteratorTypes.fill("parallel") : iteratorTypes };
    },
    arity: spec.arity,
    impliedBody: spec.body,
    derivedAttributes(view) {
      const maps = spec.showsMemoizedMaps && indexingMapsAttr.write(spec.maps(view));
      return maps ? [[MEMOIZED_MAPS, maps]] : undefined;
    },
    parse(p) {
      const leading = prefix?.parse(p) ?? DictionaryAttr.empty;
      const lists = parseOperandLists(p, mnemonic);
      const discardable = merged(
        prefix?.defaults?.(lists) ?? DictionaryAttr.empty,
        lists.discardable,
        p.attrDict(),
        leading,
      );
      const { inputs, outputs } = lists;
      const fields: object = { inputs, outputs, discardable, result_tensors: p.optionalArrowTypes() };
      const [expected, given] = [spec.arity(discardable) + 1, inputs.length + outputs.length];
      if (given !== expected)
        p.failOp(`[parseNamedStructuredOpRegion] ods-gen generated region expects ${expected} args, got ${given}`);
      return fields as UncheckedFields<NamedSlots<A>>;
    },
    print(p, view) {
      const { op } = view;
      prefix?.print(p, view);
      p.attrDict(op, hidden);
      printOperandLists(p, ...listsOf(op));
      p.optionalArrowTypes(typesOf(op.results));
    },
  });
}

/** `indexing_maps = [...]`, or the empty dictionary if that does not come next. */
export function parseIndexingMaps(p: OpParser): DictionaryAttr {
  if (!p.eat("indexing_maps")) return DictionaryAttr.empty;
  p.expect("=");
  const start = p.offset;
  const maps = p.attribute();
  if (!indexingMapsAttr.test(maps)) p.failOp("element of indexing_maps array is not an affine_map", start);
  return DictionaryAttr.get([["indexing_maps", maps]]);
}

export function printIndexingMaps(p: OpPrinter, maps: readonly AffineMap[]): void {
  p.print` indexing_maps = [${maps}]`;
}
