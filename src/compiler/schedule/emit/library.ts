import * as func from "../../../dialects/func/ops.ts";
import {
  type Attribute,
  DictionaryAttr,
  FunctionType,
  type Operation,
  Region,
  StringAttr,
  typesOf,
  UnitAttr,
  Value,
} from "../../../dialects/kit.ts";
import { Symbols } from "../../../ir/symbol-names.ts";
import { eraseDeadOps } from "../../../rewrite/dead-ops.ts";
import type { Algebra } from "../../../terms/algebra.ts";
import { KERNEL, REPLACES, ROUTINE, VARIANT } from "../../kernel-functions.ts";
import type { Target } from "../../target.ts";
import { Kernel } from "./kernel.ts";
import { Parameters, StandIns } from "./parameters.ts";

/** Code that kernels share. */
export interface Routine {
  readonly name: string;
  readonly parameters: Parameters;
  /** Whatever else `emit` depends on. */
  readonly settings: readonly unknown[];
  emit(code: Kernel): void;
  /** Its code in the named variants of the module. */
  readonly variants?: ReadonlyMap<string, Routine["emit"]>;
}

/** The kernels and routines of a module. Few and short ones are quick to compile, and the engine optimizes them soon. */
export class Library {
  private readonly symbols: Symbols;
  private readonly standIns: StandIns;
  private readonly routines = new Map<string, string>();

  constructor(
    module: Operation,
    readonly algebra: Algebra,
    readonly target: Target,
  ) {
    this.symbols = new Symbols(module);
    this.standIns = new StandIns(algebra);
  }

  private add({ body, builder }: Kernel, prefix: string, attributes: [string, Attribute][]): string {
    builder.create(func.Return, {});
    eraseDeadOps(body);
    const sym_name = this.symbols.freshName(prefix);
    builder.atEnd(this.symbols.module.regions[0].body).create(func.Func, {
      sym_name,
      sym_visibility: "private",
      function_type: FunctionType.get(typesOf(body.arguments), []),
      body: new Region(body),
      discardable: DictionaryAttr.get(attributes),
    });
    return sym_name;
  }

  /** Gives its name. */
  addKernel(kernel: Kernel, kind: string, plan: string): string {
    return this.add(kernel, kind, [[KERNEL, StringAttr.get(plan)]]);
  }

  newParameters(): Parameters {
    return new Parameters(this.standIns);
  }

  private addRoutine({ name, parameters, emit, variants = new Map() }: Routine, caller: Kernel): string {
    const { algebra, target } = this;
    const add = (write: Routine["emit"], attributes: [string, Attribute][]): string => {
      const code = new Kernel(algebra, target, caller.builder.location, []);
      for (const value of parameters.values) code.capture(value);
      algebra.scoped(() => {
        for (const count of parameters.counts) algebra.assumeSize(count);
        write(code);
      });
      return this.add(code, name, [[ROUTINE, UnitAttr.instance], ...attributes]);
    };
    const symbol = add(emit, []);
    for (const [variant, write] of variants)
      add(write, [
        [VARIANT, StringAttr.get(variant)],
        [REPLACES, StringAttr.get(symbol)],
      ]);
    return symbol;
  }

  /** Has `kernel` call `routine`, which is added if it is new. */
  call(kernel: Kernel, routine: Routine): void {
    const { name, parameters, settings } = routine;
    const key = `${name} ${settings} ${parameters.values.map(({ type }) => type.id)} ${parameters.key}`;
    const callee = this.routines.get(key) ?? this.addRoutine(routine, kernel);
    this.routines.set(key, callee);
    const args = parameters.args.map((arg) => (arg instanceof Value ? kernel.capture(arg) : kernel.scalar(arg)));
    kernel.builder.create(func.Call, { callee, args, results: [] });
  }
}
