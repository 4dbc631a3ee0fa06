// The sizes that steps take: numbers, integer parameters, and handles to ops that give an index.
import {
  DenseArrayAttr,
  type Directive,
  DYNAMIC,
  IntegerAttr,
  i1,
  i64,
  index,
  type OperandRef,
  Operation,
  type OpPrinter,
  type Value,
} from "../../dialects/kit.ts";
import { joinMixed, type Mixed } from "../../dialects/shared/mixed.ts";
import { noteAt, silenceable } from "./failures.ts";
import type { Script } from "./script.ts";
import { type Payload, param } from "./types.ts";

export function sizeIn(step: Operation, item: Payload): Mixed {
  if (item instanceof IntegerAttr) return Number(item.value);
  if (!(item instanceof Operation)) throw silenceable(step, "expected an integer parameter");
  const { result, resultCount } = item;
  if (resultCount === 1 && result.is(index)) return result;
  throw silenceable(step, "payload op must have exactly 1 index result", noteAt(item, `has ${resultCount} results`));
}

function sizeFrom(step: Operation, handle: Value, script: Script): Mixed {
  const items = script.payload(handle);
  if (items.length === 1) return sizeIn(step, items[0]);
  if (param.test(handle.type)) throw silenceable(step, "requires exactly one parameter associated");
  const note = noteAt(handle, `mapped to ${items.length} payload ops`);
  throw silenceable(step, "handle must be mapped to exactly one payload op", note);
}

/** The sizes of a list such as `[%h, 4]`, where each handle stands for one. */
export function sizesOf(
  step: Operation,
  statics: readonly number[],
  handles: readonly Value[],
  script: Script,
): Mixed[] {
  return joinMixed(statics, handles).map((item) => (typeof item === "number" ? item : sizeFrom(step, item, script)));
}

/** `[8, [16], %h]`, for `custom<Name>($operands, $statics, $scalable)`. A size in brackets is a multiple of `vscale`. */
export const scalableList: Directive = {
  parse(p): ReturnType<Directive["parse"]> {
    const operands: OperandRef[] = [];
    const scalable: number[] = [];
    const statics = p.list("[", (): number => {
      const isScalable = p.eat("[");
      const operand = p.optionalOperand();
      const size = operand ? DYNAMIC : p.integer();
      if (operand) operands.push(operand);
      if (isScalable) p.expect("]");
      scalable.push(isScalable ? 1 : 0);
      return size;
    });
    return [operands, DenseArrayAttr.ofIntegers(i64, statics), DenseArrayAttr.ofIntegers(i1, scalable)];
  },
  print(p: OpPrinter, operands: readonly Value[], statics?: DenseArrayAttr, scalable?: DenseArrayAttr): void {
    p.write("[");
    p.separated(joinMixed(statics?.numbers ?? [], operands), (size, i) => {
      if (scalable?.numbers[i]) p.print`[${size}]`;
      else p.print`${size}`;
    });
    p.write("]");
  },
};
