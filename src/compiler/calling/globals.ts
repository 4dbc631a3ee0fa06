import * as arith from "../../dialects/arith/ops.ts";
import * as func from "../../dialects/func/ops.ts";
import {
  type Attribute,
  bool,
  DenseElementsAttr,
  elementOf,
  FloatAttr,
  FunctionType,
  IntegerAttr,
  i1,
  isNumberType,
  lookupSymbol,
  MemRefType,
  type Operation,
  RankedType,
  type Rewriter,
  required,
  ruleForAny,
  symbolName,
  TensorType,
  type Type,
  UnitAttr,
} from "../../dialects/kit.ts";
import * as memref from "../../dialects/memref/ops.ts";
import * as scf from "../../dialects/scf/ops.ts";
import type { GlobalVariable } from "../../dialects/shared/globals.ts";
import { Symbols } from "../../ir/symbol-names.ts";
import { lower } from "../../rewrite/lower.ts";
import { functionsOf, isExported } from "../functions.ts";
import { readBuffer, writeBuffer } from "../lowering/buffers/buffers.ts";
import { not, truth } from "../single-ops.ts";
import { cannotCompile } from "../unsupported.ts";
import { asFunctionBody } from "./calls.ts";
import { fromTensor, toTensor } from "./entry-points.ts";

/** Makes a private function of each initializer, and gives their names in order. */
export function initializersToFunctions(module: Operation, rewriter: Rewriter): string[] {
  const globals = new Symbols(module);
  return module.regions[0].body.ops.flatMap((op) => {
    const body = op.ask("initializerBody");
    if (!body) return [];
    const sym_name = globals.freshName("initializer");
    rewriter.apply("initializer-to-function", op, (b) => {
      b.create(func.Func, {
        sym_name,
        sym_visibility: "private",
        function_type: FunctionType.get([], []),
        body: asFunctionBody(body),
      });
      op.erase();
    });
    return sym_name;
  });
}

/** Has whichever exported function is called first run `initializers`. */
export function callInitializers(module: Operation, rewriter: Rewriter, initializers: readonly string[]): void {
  if (initializers.length === 0) return;
  const globals = new Symbols(module);
  const [name, once, type] = [
    globals.freshName("is_initialized"),
    globals.freshName("initialize"),
    MemRefType.get([], i1),
  ];
  rewriter.apply("call-initializers", module, (outer) => {
    const b = outer.atEnd(module.regions[0].body);
    const initial_value = DenseElementsAttr.get(TensorType.get([], i1), [0]);
    b.create(memref.Global, { sym_name: name, sym_visibility: "private", type, initial_value });
    const body = b.region([], (inner) => {
      const flag = inner.create(memref.GetGlobal, { name, result: type });
      scf.buildIf(inner, not(inner, inner.create(memref.Load, { memref: flag })).as(bool), (first) => {
        for (const callee of initializers) first.create(func.Call, { callee, results: [] });
        first.create(memref.Store, { value: truth(first, true), memref: flag });
      });
      inner.create(func.Return, {});
    });
    b.create(func.Func, {
      sym_name: once,
      sym_visibility: "private",
      function_type: FunctionType.get([], []),
      body,
      no_inline: true,
    });
    for (const fn of functionsOf(module).filter(isExported))
      b.atStart(fn.regions[0].body).create(func.Call, { callee: once, results: [] });
  });
}

function bufferTypeOf(global: Operation, type: Type): MemRefType {
  const fits = isNumberType(type) || (type instanceof RankedType && type.isStatic && !(type instanceof MemRefType));
  if (!fits) cannotCompile(global, `a global that is stored to needs a number or a static shape, not '${type}'`);
  return MemRefType.get(type instanceof RankedType ? type.shape : [], elementOf(type));
}

function contentsOf(global: Operation, initial: Attribute | undefined, { shape, element }: MemRefType): Attribute {
  const type = TensorType.get(shape, element);
  if (initial instanceof DenseElementsAttr) return initial.reshape(type);
  if (initial instanceof IntegerAttr || initial instanceof FloatAttr)
    return DenseElementsAttr.fromAttributes(type, [initial]);
  return initial ? cannotCompile(global, `its initial value ${initial} is not made of numbers`) : UnitAttr.instance;
}

/** A global that nothing stores to becomes a constant at each load. Any other lives in a buffer of the module. */
export function lowerGlobals(module: Operation, rewriter: Rewriter): void {
  const globalOf = (op: Operation): Operation =>
    required(lookupSymbol(op, required(op.ask("globalAccess"), "access").global), "global");
  const variableOf = (global: Operation): GlobalVariable => required(global.ask("globalVariable"), "variable");
  const stored = new Set<Operation>();
  module.walk((op) => {
    if (op.ask("globalAccess")?.stored) stored.add(globalOf(op));
  });
  const constantOf = (global: Operation): Attribute | undefined => {
    const { initialValue } = variableOf(global);
    return stored.has(global) || !initialValue?.type ? undefined : initialValue;
  };

  /** load @g -> its constant, or what its buffer holds; store x, @g -> write x to its buffer */
  const lowerAccess = ruleForAny("lower-global-access", (def) => def.spec.globalAccess !== undefined, {
    match: globalOf,
    build(global, b, op) {
      const value = constantOf(global);
      if (value) return fromTensor(b, b.create(arith.Constant, { value }), op.result.type);
      const name = required(symbolName(global), "name");
      const buffer = b.create(memref.GetGlobal, { name, result: bufferTypeOf(global, variableOf(global).type) });
      if (op.results.length > 0) return fromTensor(b, readBuffer(b, buffer), op.result.type);
      writeBuffer(b, toTensor(b, op.operand(0)), buffer);
      return [];
    },
  });
  /** global -> memref.global, unless it is a constant */
  const lowerVariable = ruleForAny("lower-global-variable", (def) => def.spec.globalVariable !== undefined, {
    match: variableOf,
    build({ type: declared, initialValue }, b, op) {
      if (constantOf(op)) return [];
      const [sym_name, type] = [required(symbolName(op), "name"), bufferTypeOf(op, declared)];
      return b.create(memref.Global, {
        sym_name,
        sym_visibility: "private",
        type,
        initial_value: contentsOf(op, initialValue, type),
      });
    },
  });
  lower(module, rewriter, [lowerAccess]);
  lower(module, rewriter, [lowerVariable]);
}
