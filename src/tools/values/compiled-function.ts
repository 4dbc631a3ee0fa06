import { compileModule } from "../../compiler/compile.ts";
import * as arith from "../../dialects/arith/ops.ts";
import {
  anyShaped,
  Builder,
  type Context,
  type Data,
  FloatType,
  FunctionType,
  isNumberType,
  type Operation,
  required,
  type ShapedType,
  TensorType,
  type Type,
  TypeAttr,
  typesOf,
} from "../../dialects/kit.ts";
import * as linalg from "../../dialects/linalg/ops.ts";
import { InterpreterError } from "../../interpreter/interpreter.ts";
import { dataOfTensor, tensorOfData } from "../../interpreter/tensors.ts";
import { symbolName } from "../../ir/symbols.ts";
import { RuntimeError } from "../../runtime/errors.ts";
import { loadImage } from "../../runtime/load.ts";
import type { Model } from "../../runtime/model.ts";
import { copyBeside } from "./functions.ts";
import { type Behavior, observed } from "./observe.ts";
import { isFence, isMemRef } from "./shapes.ts";
import { signatureOf } from "./signatures.ts";

/** Ops whose result holds nothing yet. */
const UNINITIALIZED = /^(tensor\.empty|memref\.alloca?)$/;

export interface Compiler {
  /** It must know the built-in dialects, and those of both versions. */
  context(): Promise<Context>;
  /** Runs `action`, and throws if that does not end. Without this, nothing stops compiled code that never does. */
  withinTime?<T>(action: () => T): T;
}

/** Compiled code has no poison. Junk in its place shows when it is read, which the zeros of fresh memory would not. */
function fillWithJunk(op: Operation, junk: number): void {
  const { type, uses } = op.result;
  const { element } = type as ShapedType;
  if (!isNumberType(element) || String(element).match(/^[su]i/)) return;
  const b = Builder.after(op);
  const value = arith.constant(b, element, element instanceof FloatType ? junk : BigInt(junk));
  const [filled] = b.create(linalg.Fill, { inputs: [value], outputs: [op.result.as(anyShaped)] });
  if (filled) for (const use of uses) use.set(filled);
}

/** Compiled code works on copies of its buffer arguments, so they are returned to show what was stored. */
function returnBuffers(fn: Operation): void {
  const [body] = fn.regions;
  const buffers = body.body.arguments.filter(({ type }) => isMemRef(type));
  if (buffers.length === 0) return;
  const { inputs, results } = required(signatureOf(fn), "function type");
  for (const { terminator } of body.blocks)
    if (terminator.has("returnLike")) terminator.setOperands([...terminator.operands, ...buffers]);
  fn.setAttribute("function_type", TypeAttr.get(FunctionType.get(inputs, [...results, ...typesOf(buffers)])));
  fn.setAttribute("res_attrs", undefined);
}

/** A function that runs as Wasm, for inputs that would take the interpreter too long. */
export class CompiledFunction {
  private readonly signature: FunctionType;

  private constructor(
    private readonly fn: Operation,
    readonly model: Model,
    private readonly compiler: Compiler,
  ) {
    this.signature = required(signatureOf(fn), "function type");
  }

  /** Memory that it never writes holds `junk`. Throws a `DiagnosticError` if it does not compile. */
  static async of(fn: Operation, compiler: Compiler, junk: number): Promise<CompiledFunction> {
    const copy = copyBeside(fn);
    const module = required(copy.parentOp, "module");
    copy.setAttribute("sym_visibility", undefined);
    returnBuffers(copy);
    module.walkPostOrder((op) => {
      if (UNINITIALIZED.test(op.name)) fillWithJunk(op, junk);
    });
    const image = await compileModule(await compiler.context(), module, {}, "here");
    return new CompiledFunction(fn, await loadImage(image, { threads: 1 }), compiler);
  }

  /** Throws a `RuntimeError` where a check fails. */
  async call(args: readonly Data[]): Promise<Behavior> {
    const { inputs, results } = this.signature;
    const passed = inputs.flatMap((type, i) => (isFence(type) ? [] : tensorOfData(args[i], type)));
    const start = (): ReturnType<Model["run"]> => this.model.run(passed, { function: symbolName(this.fn) });
    const tensors = await (this.compiler.withinTime?.(start) ?? start());
    const returned = await Promise.all(tensors.map((tensor) => tensor.toData()));
    for (const tensor of tensors) tensor.dispose();
    const named: [string, Type][] = [
      ...results.map((type, i): [string, Type] => [`result #${i}`, type]),
      ...inputs.flatMap((type, i): [string, Type][] => (isMemRef(type) ? [[`%arg${i} afterwards`, type]] : [])),
    ];
    const values = named.map(([name, type], i) => {
      const held = isNumberType(type) ? type : TensorType.get(returned[i].shape, (type as ShapedType).element);
      return observed(name, type, dataOfTensor(returned[i], held));
    });
    return { values, effects: [], steps: 0 };
  }

  /** As `Observer.observe` does. */
  async observe(args: readonly Data[]): Promise<Behavior> {
    try {
      return await this.call(args);
    } catch (error) {
      if (!(error instanceof RuntimeError)) throw error;
      const stop = new InterpreterError("undefined-behavior", this.fn, `fails: ${error.message}`);
      return { values: [], effects: [], steps: 0, stop };
    }
  }
}
