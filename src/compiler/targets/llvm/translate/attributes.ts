// What LLVM IR writes as words around a function, an argument or a call.
import {
  ArrayAttr,
  type Attribute,
  type DictionaryAttr,
  IntegerAttr,
  type Operation,
  StringAttr,
  TypeAttr,
} from "../../../../dialects/kit.ts";
import { quoted, spellType } from "../writer/spelling.ts";
import { cannotTranslate } from "./refusal.ts";

/** Those that are there, with spaces between. */
export const words = (...items: readonly unknown[]): string => items.filter(Boolean).join(" ");

const PARAMETER_FLAGS =
  /^(noalias|nonnull|noundef|nofree|readonly|readnone|writeonly|returned|signext|zeroext|inreg|nest)$/;

function spellParameterAttribute(name: string, value: Attribute): string | undefined {
  if (PARAMETER_FLAGS.test(name)) return name;
  if (name === "nocapture") return "captures(none)";
  if (value instanceof IntegerAttr && name === "align") return `align ${value.value}`;
  if (value instanceof IntegerAttr && /^dereferenceable(_or_null)?$/.test(name)) return `${name}(${value.value})`;
  return value instanceof TypeAttr && /^(byval|byref|sret)$/.test(name)
    ? `${name}(${spellType(value.value)})`
    : undefined;
}

/** Of an argument or a result. Dropping one could change how it is passed, so an unknown one is refused. */
export function parameterAttributes(list: DictionaryAttr | undefined, op: Operation): string {
  const own = (list?.entries ?? []).filter(([name]) => name.startsWith("llvm."));
  return words(
    ...own.map(
      ([name, value]) =>
        spellParameterAttribute(name.slice("llvm.".length), value) ??
        cannotTranslate(op, `Tessera lacks the attribute '${name}'`),
    ),
  );
}

const FUNCTION_FLAGS = ["always_inline", "convergent", "inline_hint", "no_inline", "no_unwind", "will_return"];
/** LLVM's own attributes that `passthrough` may name. Any other is a string. */
const KEYWORDS =
  /^(alwaysinline|cold|hot|inlinehint|minsize|naked|nobuiltin|nofree|noinline|norecurse|noreturn|nosync|nounwind|optnone|optsize|willreturn)$/;

function spellPassedThrough(item: Attribute, op: Operation): string {
  const parts = item instanceof ArrayAttr ? item.items : [item];
  if (![1, 2].includes(parts.length) || !parts.every((part) => part instanceof StringAttr))
    cannotTranslate(op, "expected 'passthrough' to hold strings and pairs of strings");
  const [key, value] = parts.map((part) => part.value);
  if (value !== undefined) return `${quoted(key)}=${quoted(value)}`;
  return KEYWORDS.test(key) ? key : quoted(key);
}

/** Of a function or a call. */
export function functionAttributes(op: Operation): string {
  const passthrough = op.attribute("passthrough");
  const cpu = op.attribute("target_cpu");
  return words(
    ...FUNCTION_FLAGS.filter((flag) => op.attribute(flag)).map((flag) => flag.replace("_", "")),
    ...(passthrough instanceof ArrayAttr ? passthrough.items : []).map((item) => spellPassedThrough(item, op)),
    cpu instanceof StringAttr && `"target-cpu"=${quoted(cpu.value)}`,
  );
}

export const spellConvention = (convention: string): string =>
  convention === "ccc" ? "" : convention.replace(/^spir_(\w+)cc$/, "spir_$1");
