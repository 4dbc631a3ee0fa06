import {
  constantNumber,
  FloatAttr,
  f32,
  f64,
  i1,
  i64,
  indexType,
  type NumberAttr,
  type Type,
  type Value,
  VectorType,
} from "../../../dialects/kit.ts";
import type { ValueType } from "./instructions.ts";

/** Exact, NaN payloads included. */
function spellNumber(type: ValueType, number: NumberAttr): string {
  if (!(number instanceof FloatAttr))
    return `${type}.const ${number.type === i1 ? -number.value : BigInt.asIntN(type === "i32" ? 32 : 64, number.value)}`;
  const bits = type === "f32" ? "i32" : "i64";
  return `${bits}.const 0x${number.bits.toString(16)} ${type}.reinterpret_${bits}`;
}

/** The text and locals of one function. Each value gets a local, and the engine allocates the registers. */
export class FunctionCode {
  readonly names: Map<Value, string> = new Map();
  readonly locals: ValueType[] = [];
  readonly lines: string[] = [];
  /** Locals whose values are dead. Engines limit how many a function may have. */
  private readonly spare = new Map<ValueType, string[]>();
  private readonly pushes = new Map<Value, string>();
  private labels = 0;

  /** In a kernel or a routine, `index` has 32 bits: scheduling only uses it there for loops and addresses. */
  constructor(readonly isKernel: boolean) {}

  readonly typeOf = (type: Type): ValueType => {
    if (type instanceof VectorType) return "v128";
    if (type === f32 || type === f64) return type === f32 ? "f32" : "f64";
    return type === i64 || (type === indexType && !this.isKernel) ? "i64" : "i32";
  };

  /** The local that holds `value`. */
  readonly localOf = (value: Value): string => {
    let name = this.names.get(value);
    if (!name) {
      const type = this.typeOf(value.type);
      name = this.spare.get(type)?.pop() ?? this.freshLocal(type);
      this.names.set(value, name);
    }
    return name;
  };

  freshLocal(type: ValueType): string {
    return `$v${this.locals.push(type) - 1}`;
  }

  /** Code that pushes `value`. */
  readonly get = (value: Value): string => {
    let code = this.pushes.get(value);
    if (code === undefined) {
      const number = value.type instanceof VectorType ? undefined : constantNumber(value);
      code = number ? spellNumber(this.typeOf(value.type), number) : `local.get ${this.localOf(value)}`;
      this.pushes.set(value, code);
    }
    return code;
  };

  /** Code that pops into each of `values`, last first. */
  set(values: readonly Value[]): string {
    let code = "";
    for (let i = values.length - 1; i >= 0; i--) code += ` local.set ${this.localOf(values[i])}`;
    return code;
  }

  line(...code: string[]): void {
    this.lines.push(code.join(" "));
  }

  /** An empty line, for code that is only known later. */
  reserveLine(): number {
    return this.lines.push("") - 1;
  }

  addToLine(position: number, code: string): void {
    this.lines[position] += ` ${code}`;
  }

  /** Copies as if all at once. */
  assign(targets: readonly Value[], sources: readonly Value[]): void {
    if (targets.length > 0) this.line(...sources.map(this.get), this.set(targets));
  }

  freshLabel(): string {
    return `$l${this.labels++}`;
  }

  protected release(value: Value): void {
    const name = this.names.get(value);
    const type = this.typeOf(value.type);
    if (!this.spare.has(type)) this.spare.set(type, []);
    if (name) this.spare.get(type)?.push(name);
  }
}
