// How lowered functions take and give values. A memref goes in as the fields of its descriptor, and comes out whole.
// Several results are one struct.
import {
  allDefined,
  type Builder,
  type FunctionType,
  i8,
  MemRefType,
  type Operation,
  required,
  type Type,
  UnrankedMemRefType,
  type Value,
} from "../../dialects/kit.ts";
import * as llvm from "../../dialects/llvm/ops.ts";
import { isFullyStatic } from "../../dialects/memref/layout.ts";
import { alloca, extract, insert, memcpy, poisonOf, structOf } from "./building.ts";
import { ALIGNED, Descriptor, unpacked } from "./descriptors.ts";
import type { Site } from "./lowering.ts";
import { allocateWith, callLibrary } from "./runtime.ts";
import type { LlvmTypes } from "./types.ts";
import { DESCRIPTOR, descriptorBytes, RANK } from "./unranked.ts";

export const isBuffer = (type: Type): boolean => type instanceof MemRefType || type instanceof UnrankedMemRefType;

/** `unranked`, with a copy of its descriptor in the memory that `allocate` gives. */
function withMovedDescriptor(
  b: Builder,
  unranked: Value,
  allocate: (bytes: Value) => Value,
  release?: (old: Value) => void,
): Value {
  const bytes = descriptorBytes(b, unranked);
  const fresh = allocate(bytes);
  const old = extract(b, unranked, [DESCRIPTOR]);
  memcpy(b, fresh, old, bytes);
  release?.(old);
  const blank = poisonOf(b, unranked.type);
  return insert(b, insert(b, blank, extract(b, unranked, [RANK]), [RANK]), fresh, [DESCRIPTOR]);
}

export class Convention {
  constructor(
    private readonly types: LlvmTypes,
    /** Whether a memref is passed as the pointer to its elements alone. */
    readonly isBare: boolean,
  ) {}

  private resultType(type: Type): Type | undefined {
    const converted = this.types.typeFor(type);
    if (!this.isBare || !isBuffer(type) || !(converted instanceof llvm.StructType)) return converted;
    return type instanceof MemRefType && isFullyStatic(type) ? converted.members[ALIGNED] : undefined;
  }

  argumentTypes(type: Type): readonly Type[] | undefined {
    const whole = this.resultType(type);
    return isBuffer(type) && whole instanceof llvm.StructType ? llvm.fieldTypesOf(whole) : whole?.alone;
  }

  signature({ inputs, results }: FunctionType, isVariadic = false): llvm.FuncType | undefined {
    const args = allDefined(inputs.map((type) => this.argumentTypes(type)));
    const members = allDefined(results.map((type) => this.resultType(type)));
    if (!args || !members) return undefined;
    const result = members.length > 1 ? llvm.structType(members) : (members[0] ?? llvm.voidType);
    return llvm.funcType(result, args.flat(), isVariadic);
  }

  /** What a call passes for the original `args`. */
  passed(b: Builder, site: Site, args: readonly Value[]): Value[] {
    return args.flatMap((arg) => {
      const value = site.value(arg);
      if (!isBuffer(arg.type)) return [value];
      return this.isBare ? [new Descriptor(b, value).aligned()] : unpacked(b, value);
    });
  }

  /** What `exit` returns, as a value of `type`. The descriptor of an unranked memref goes to the heap. */
  returned(b: Builder, site: Site, exit: Operation, type: Type): Value | undefined {
    const members = exit.operands.map((original) => {
      const value = site.value(original);
      if (original.type instanceof UnrankedMemRefType)
        return withMovedDescriptor(b, value, (bytes) => allocateWith(b, exit, "malloc", [bytes]));
      return this.isBare && isBuffer(original.type) ? new Descriptor(b, value).aligned() : value;
    });
    return members.length > 1 ? structOf(b, type, members) : members[0];
  }

  /** The values that stand for the results of `call`, from the one that the lowered call gave. */
  received(b: Builder, site: Site, call: Operation, result: Value | undefined): Value[] {
    const members = call.results.map((_, i) => {
      const whole = required(result, "result");
      return call.resultCount > 1 ? extract(b, whole, [i]) : whole;
    });
    return members.map((member, i) => {
      const { type } = call.resultAt(i);
      if (type instanceof MemRefType && this.isBare)
        return Descriptor.ofStaticType(b, site.type(type), type, member, member).value;
      if (!(type instanceof UnrankedMemRefType)) return member;
      return withMovedDescriptor(
        b,
        member,
        (bytes) => alloca(b, bytes, i8),
        (old) => callLibrary(b, call, "free", [old]),
      );
    });
  }
}
