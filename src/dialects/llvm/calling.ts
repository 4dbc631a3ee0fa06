// How lowering changes the way that a function is called, and a function in front of it that changes it back.
import { UnrealizedConversionCast } from "../builtin/ops.ts";
import * as func from "../func/ops.ts";
import {
  Builder,
  ComplexType,
  elementOf,
  FunctionType,
  IntegerType,
  indexType,
  isNumberType,
  MemRefType,
  type Operation,
  range,
  required,
  symbolIn,
  symbolName,
  TensorType,
  type Type,
  UnrankedMemRefType,
  UnrankedTensorType,
  type Value,
} from "../kit.ts";
import { aggregate, ExtractValue } from "./aggregate-ops.ts";
import { loweredType } from "./lowered.ts";
import {
  descriptorType,
  type FuncType,
  isAggregate,
  memberCount,
  memberType,
  PointerType,
  StructType,
  typeAt,
  unrankedDescriptorType,
} from "./types.ts";

function bufferized(type: Type): Type {
  if (type instanceof TensorType) return MemRefType.get(type.shape, type.element);
  return type instanceof UnrankedTensorType ? UnrankedMemRefType.get(type.element) : type;
}

const isBuffer = (type: Type): boolean => type instanceof MemRefType || type instanceof UnrankedMemRefType;

/** The positions of the numbers and pointers in a value of `type`. */
function leavesOf(type: Type): number[][] {
  if (!isAggregate(type)) return [[]];
  return range(memberCount(type)).flatMap((i) => leavesOf(memberType(type, i)).map((rest) => [i, ...rest]));
}

/** What a buffer is lowered to, if these are its parts. They tell its address space and the width of an index. */
function descriptorFor(type: Type, [first, , third]: readonly Type[]): Type | undefined {
  if (type instanceof UnrankedMemRefType)
    return first instanceof IntegerType ? unrankedDescriptorType(first) : undefined;
  const isDescriptor = type instanceof MemRefType && first instanceof PointerType && third instanceof IntegerType;
  return isDescriptor ? descriptorType(type.rank, first, third) : undefined;
}

/** Whether lowering may have made `lowered` of `type`. */
function lowersTo(type: Type, lowered: Type): boolean {
  if (type === indexType) return lowered instanceof IntegerType;
  if (type instanceof MemRefType && lowered instanceof PointerType) return type.isStatic;
  if (isBuffer(type)) return lowered instanceof StructType && descriptorFor(type, lowered.members) === lowered;
  const hasLoweredForm = isNumberType(elementOf(type)) || type instanceof ComplexType;
  return type === lowered || (hasLoweredForm && loweredType(type) === lowered);
}

/** An argument of the builtin `type`, and how it is passed: as `lowered`, or as the parts of that. */
interface Passed {
  readonly type: Type;
  readonly lowered: Type;
  readonly parts: readonly number[][];
}

/** How `type` is passed, if it can be in the first of `parameters`. */
function passedIn(parameters: readonly Type[], type: Type): Passed | undefined {
  const descriptor = descriptorFor(type, parameters);
  const parts = descriptor ? leavesOf(descriptor) : [];
  if (descriptor && parts.every((position, i) => typeAt(descriptor, position) === parameters[i]))
    return { type, lowered: descriptor, parts };
  const [lowered] = parameters;
  return lowered && lowersTo(type, lowered) ? { type, lowered, parts: [[]] } : undefined;
}

/** The arguments that fill `parameters`: all of `inputs`, and then a buffer for some of the `results`. */
function argumentsFor(
  parameters: readonly Type[],
  inputs: readonly Type[],
  results: readonly Type[],
): Passed[] | undefined {
  const left = [...parameters];
  const args: Passed[] = [];
  for (const [i, type] of [...inputs, ...results.filter(isBuffer)].entries()) {
    const passed = passedIn(left, type);
    if (!passed && i < inputs.length) return undefined;
    if (passed) args.push(passed);
    left.splice(0, passed?.parts.length ?? 0);
  }
  return left.length === 0 ? args : undefined;
}

/** Which of `results` a function gives as `returned`, and where in it each is. Several are packed into a struct. */
function resultsIn(
  returned: Type | undefined,
  results: readonly Type[],
): { type: Type; position: number[] }[] | undefined {
  if (!returned) return [];
  const members = returned instanceof StructType ? returned.members : [];
  const packed: Type[] = [];
  for (const type of results)
    if (packed.length < members.length && lowersTo(type, members[packed.length])) packed.push(type);
  if (packed.length > 1 && packed.length === members.length) return packed.map((type, i) => ({ type, position: [i] }));
  const type = results.find((each) => lowersTo(each, returned));
  return type && [{ type, position: [] }];
}

const cast = (b: Builder, value: Value, type: Type): Value =>
  value.type === type ? value : b.create(UnrealizedConversionCast, { inputs: [value], outputs: [type] })[0];

const partOf = (b: Builder, container: Value, position: readonly number[]): Value =>
  position.length === 0 ? container : b.create(ExtractValue, { container: container.as(aggregate), position });

function freshName(fn: Operation): string {
  let name = `${symbolName(fn)}_unlowered`;
  while (symbolIn(required(fn.parentOp, "module"), name)) name += "_";
  return name;
}

/**
 * Adds a `func.func` before `fn` that calls it, by way of `call`, as a lowered form of a function of the type `original`.
 * It takes and gives buffers in place of tensors. Nothing, if `lowered` is no such form.
 */
export function addUnlowered(
  fn: Operation,
  lowered: FuncType,
  original: FunctionType,
  call: (b: Builder, args: readonly Value[]) => Value | undefined,
): Operation | undefined {
  const wanted = original.results.map(bufferized);
  const args = argumentsFor(lowered.inputs, original.inputs.map(bufferized), wanted);
  const results = resultsIn(lowered.results[0], wanted);
  if (!args || !results || lowered.isVariadic) return undefined;
  const function_type = FunctionType.get(
    args.map(({ type }) => type),
    results.map(({ type }) => type),
  );
  const outer = Builder.before(fn);
  const body = outer.region(function_type.inputs, (b, values) => {
    const passed = args.flatMap(({ lowered, parts }, i) => {
      const whole = cast(b, values[i], lowered);
      return parts.map((position) => partOf(b, whole, position));
    });
    const returned = call(b, passed);
    const raised = results.map(({ type, position }) =>
      cast(b, partOf(b, required(returned, "result"), position), type),
    );
    b.create(func.Return, { values: raised });
  });
  return outer.createOp(func.Func, { sym_name: freshName(fn), function_type, body }).op;
}
