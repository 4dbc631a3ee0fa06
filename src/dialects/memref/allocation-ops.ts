import {
  type AnyView,
  type Attribute,
  type AttributeKind,
  allocates,
  anyAttr,
  anyMemRef,
  anyType,
  confined,
  type Data,
  type Directive,
  dataOfAttribute,
  defineOp,
  ElementsAttr,
  flatSymbolRefAttr,
  frees,
  i64Attr,
  index,
  lookupSymbol,
  type Machine,
  MemRefData,
  MemRefType,
  NoSemantics,
  type OpDef,
  type Operation,
  type OpParser,
  type OpPrinter,
  optional,
  optionalAttr,
  plainError,
  type RequiredKind,
  rankedMemRef,
  refine,
  required,
  ShapedData,
  sameItems,
  stringAttr,
  symbolNameAttr,
  TensorType,
  TypeAttr,
  typeKind,
  typesOf,
  UndefinedBehavior,
  UnitAttr,
  unitAttr,
  type Verdict,
  type ViewOf,
  variadic,
} from "../kit.ts";
import { verifyDynamicSizes } from "../shared/mixed.ts";
import { type BufferType, flatMemRefOf, hasIdentityLayout, layoutMap } from "./layout.ts";
import { allocateBuffer, copyInto, freeBuffer, putOnStack, runtimeShape } from "./memory.ts";

const isPowerOfTwo = (value: number): boolean => value > 0 && 2 ** Math.round(Math.log2(value)) === value;

export const alignmentAttr: AttributeKind<number | undefined, "optional"> = optionalAttr(
  confined(i64Attr, "whose value is positive and whose value is a power of two > 0", isPowerOfTwo),
);

const allocationSlots = {
  operands: { dynamicSizes: variadic(index), symbolOperands: variadic(index) },
  attributes: { alignment: alignmentAttr },
  results: { memref: rankedMemRef },
};
export type AllocationSlots = typeof allocationSlots & {
  regions: Record<never, never>;
  successors: Record<never, never>;
};

function allocation(mnemonic: string, summary: string, verifyScope?: (op: AnyView) => Verdict): OpDef<AllocationSlots> {
  return defineOp(`memref.${mnemonic}`, {
    summary,
    ...allocationSlots,
    format: "`(` $dynamicSizes `)` (`` `[` $symbolOperands^ `]`)? attr-dict `:` type($memref)",
    resultNames: mnemonic,
    verify({ dynamicSizes, symbolOperands, memref: { type } }) {
      const expected = hasIdentityLayout(type) ? 0 : layoutMap(type).symbolCount;
      return (
        verifyDynamicSizes(type, dynamicSizes) ||
        (symbolOperands.length !== expected &&
          `symbol operand count does not equal memref symbol count: expected ${expected}, got ${symbolOperands.length}`)
      );
    },
    verifyScope,
    effects: ({ memref }) => [allocates(memref)],
    evaluate({ dynamicSizes, symbolOperands }, { memref: { type } }) {
      const buffer = allocateBuffer(type, runtimeShape(type, dynamicSizes), symbolOperands);
      return mnemonic === "alloca" ? putOnStack(buffer) : buffer;
    },
  });
}

export const Alloc = allocation("alloc", "Allocates a buffer on the heap");

export const Alloca = allocation(
  "alloca",
  "Allocates a buffer that lasts until its allocation scope ends",
  ({ op }) =>
    !op.findParent((parent) => parent.has("allocationScope")) &&
    "requires an ancestor op with AutomaticAllocationScope trait",
);

/** The error for a source and a result that should agree in memory space and element type. */
export function verifySameContents(
  op: Operation,
  source: [role: string, type: BufferType],
  result: [role: string, type: BufferType],
): Verdict {
  const both = `${source[0]} '${source[1]}' and ${result[0]} '${result[1]}'`;
  if (source[1].memorySpace !== result[1].memorySpace)
    return plainError(op, `different memory spaces specified for ${both}`);
  return source[1].element !== result[1].element && plainError(op, `different element types specified for ${both}`);
}

export const Realloc = defineOp("memref.realloc", {
  summary: "Moves a buffer's contents into a buffer of another size, and frees it",
  operands: { source: flatMemRefOf(anyType), dynamicResultSize: optional(index) },
  attributes: { alignment: alignmentAttr },
  results: { result: flatMemRefOf(anyType) },
  format: "$source (`(` $dynamicResultSize^ `)`)? attr-dict `:` type($source) `to` type(results)",
  verify({ op, source, dynamicResultSize, result: { type } }) {
    if (!hasIdentityLayout(source.type))
      return plainError(op, `unsupported layout for source memref type '${source.type}'`);
    if (!hasIdentityLayout(type)) return plainError(op, `unsupported layout for result memref type '${type}'`);
    return (
      verifySameContents(op, ["source memref type", source.type], ["result memref type", type]) ||
      (type.isStatic === (dynamicResultSize !== undefined) &&
        plainError(op, `${type.isStatic ? "unnecessary" : "missing"} dimension operand for result type '${type}'`))
    );
  },
  effects: ({ source, result }) => [frees(source), allocates(result)],
  evaluate({ source, dynamicResultSize }, { result: { type } }) {
    const result = MemRefData.allocate(runtimeShape(type, [dynamicResultSize ?? 0n]));
    for (let i = 0; i < Math.min(source.shape[0], result.shape[0]); i++) result.store([i], source.load([i]));
    freeBuffer(source);
    return result;
  },
});

export const Dealloc = defineOp("memref.dealloc", {
  summary: "Frees a buffer",
  operands: { memref: anyMemRef },
  format: "$memref attr-dict `:` type($memref)",
  effects: ({ memref }) => [frees(memref)],
  evaluate({ memref }, _, { state }) {
    for (const global of state.values())
      if (global instanceof MemRefData && global.storage === memref.storage)
        throw new UndefinedBehavior("frees a global");
    return freeBuffer(memref);
  },
});

export const AllocaScopeReturn = defineOp("memref.alloca_scope.return", {
  summary: "Gives the results of an allocation scope",
  operands: { results: variadic(anyType) },
  traits: ["pure", "returnLike", "terminator"],
  parents: ["memref.alloca_scope"],
  format: "attr-dict ($results^ `:` type($results))?",
});

export const AllocaScope = defineOp("memref.alloca_scope", {
  summary: "Runs a region, and then releases what memref.alloca allocated in it",
  results: { results: variadic(anyType) },
  regions: { bodyRegion: "oneBlock" },
  traits: ["allocationScope", "recursiveEffects", "noRegionArguments"],
  implicitTerminator: "memref.alloca_scope.return",
  parse: (p) => ({
    results: p.optionalArrowTypes(),
    bodyRegion: p.ensureTerminator(p.region()),
    discardable: p.attrDict(),
  }),
  print(p, { op, results, bodyRegion }) {
    p.write(" ");
    if (results.length > 0) p.print` -> (${typesOf(results)})`;
    p.write(" ");
    p.region(bodyRegion, { entryArguments: false, terminators: results.length > 0 });
    p.attrDict(op);
  },
  verifyRegions: ({ results, bodyRegion }) =>
    !sameItems(typesOf(bodyRegion.body.terminator.operands), typesOf(results)) &&
    "must return values of its result types",
  evaluate: (_, { bodyRegion }, machine) => machine.run(bodyRegion, []),
});

const typeAndInitialValue: Directive = {
  parse(p: OpParser): [TypeAttr, Attribute | undefined] {
    const type = p.type();
    if (!(type instanceof MemRefType && type.isStatic))
      return p.failOp(`type should be static shaped memref, but got '${type}'`, p.opStart);
    if (!p.eat("=")) return [TypeAttr.get(type), undefined];
    if (p.eat("uninitialized")) return [TypeAttr.get(type), UnitAttr.instance];
    const value = p.attribute(TensorType.get(type.shape, type.element));
    if (!(value instanceof ElementsAttr)) p.failOp("initial value should be a unit or elements attribute", p.opStart);
    return [TypeAttr.get(type), value];
  },
  print(p: OpPrinter, type: TypeAttr, value: Attribute | undefined): void {
    p.type(type.value);
    if (!value) return;
    p.write(" = ");
    if (value === UnitAttr.instance) p.write("uninitialized");
    else p.attributeWithoutType(value);
  },
};

/** A string that a format tells from the symbol name after it by its quotes. */
const quotedAttr: RequiredKind<string> = {
  ...stringAttr,
  syntax: { parse: (p) => (p.at('"') ? p.attribute() : undefined), spell: String },
};

export const Global = defineOp("memref.global", {
  summary: "A buffer that lasts as long as the program",
  attributes: {
    sym_name: symbolNameAttr,
    sym_visibility: optionalAttr(quotedAttr),
    type: typeKind(rankedMemRef, "memref type attribute"),
    initial_value: optionalAttr(anyAttr),
    constant: unitAttr,
    alignment: alignmentAttr,
  },
  traits: ["symbol"],
  format:
    "($sym_visibility^)? (`constant` $constant^)? $sym_name `:` custom<TypeAndInitialValue>($type, $initial_value) attr-dict",
  directives: { TypeAndInitialValue: typeAndInitialValue },
  verify({ type, initial_value: value }) {
    if (!type.isStatic) return `type should be static shaped memref, but got '${type}'`;
    if (!value || value === UnitAttr.instance) return undefined;
    if (!(value instanceof ElementsAttr))
      return `initial value should be a unit or elements attribute, but got ${value}`;
    if (value.type.element !== type.element)
      return `initial value element expected to be of type '${type.element}', but was of type '${value.type.element}'`;
    return (
      !sameItems(value.type.shape, type.shape) &&
      `initial value shape expected to be ${type.shape.join(", ")} but was ${value.type.shape.join(", ")}`
    );
  },
});

function initialContents({ sym_name, type, initial_value }: ViewOf<typeof Global>): MemRefData {
  if (!initial_value) throw new NoSemantics(`the contents of @${sym_name} are defined elsewhere`);
  const buffer = allocateBuffer(type, type.shape);
  const contents = initial_value !== UnitAttr.instance && dataOfAttribute(initial_value);
  return contents instanceof ShapedData ? copyInto(buffer, contents) : buffer;
}

/** The buffer of a `memref.global`, which lasts as long as the machine. */
export function globalBuffer(global: Operation, { state }: Machine): Data {
  const buffer = state.get(global) ?? initialContents(Global.view(global));
  state.set(global, buffer);
  return buffer;
}

export const GetGlobal = defineOp("memref.get_global", {
  summary: "The buffer of a global",
  attributes: { name: flatSymbolRefAttr },
  results: { result: refine(rankedMemRef, "statically shaped memref of any type values", (type) => type.isStatic) },
  traits: ["pure"],
  format: "$name `:` type($result) attr-dict",
  verifySymbols({ name, result }, lookup) {
    const type = Global.match(lookup(name))?.type;
    if (!type) return `'${name}' does not reference a valid global memref`;
    return (
      type !== result.type && `result type '${result.type}' does not match type '${type}' of the global memref @${name}`
    );
  },
  evaluate: (_, { op, name }, machine) => globalBuffer(required(lookupSymbol(op, name), `global @${name}`), machine),
});
