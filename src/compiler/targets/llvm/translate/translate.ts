import { type Operation, StringAttr } from "../../../../dialects/kit.ts";
import * as llvm from "../../../../dialects/llvm/ops.ts";
import { Operand, quoted, spellParameters, spellSymbol, spellType } from "../writer/spelling.ts";
import { functionAttributes, parameterAttributes, spellConvention, words } from "./attributes.ts";
import { BodyWriter, numbered } from "./body.ts";
import { constantOf, initialValueOf } from "./constants.ts";
import { refuseUnlowered } from "./refusal.ts";

interface Linked {
  readonly linkage: string;
  readonly dso_local: boolean;
  readonly visibility_: string;
}

const spellLinking = ({ linkage, dso_local, visibility_ }: Linked): string =>
  words(linkage !== "external" && linkage, dso_local && "dso_local", visibility_);

function spellGlobal(op: Operation): string {
  const global = llvm.Global.view(op);
  const { sym_name, global_type: type, value, initializer, linkage, addr_space, section, alignment } = global;
  const given = value ? constantOf(value, type, op) : initializer.entry && initialValueOf(initializer.entry);
  const isDeclaration = !given && (linkage === "external" || linkage === "extern_weak");
  const head = words(
    isDeclaration && linkage === "external" && linkage,
    spellLinking(global),
    global.thread_local_ && "thread_local",
    global.unnamed_addr,
    addr_space !== 0 && `addrspace(${addr_space})`,
    global.constant ? "constant" : "global",
    isDeclaration ? spellType(type) : (given ?? new Operand(type, linkage === "common" ? "zeroinitializer" : "undef")),
  );
  const parts = [head, section !== undefined && `section ${quoted(section)}`, alignment && `align ${alignment}`];
  return `${spellSymbol(sym_name)} = ${parts.filter(Boolean).join(", ")}\n`;
}

function spellFunction(op: Operation, declarations: Set<string>): string {
  const fn = llvm.Func.view(op);
  const { sym_name, function_type: type, arg_attrs, res_attrs, body, alignment } = fn;
  const w = body.entry && new BodyWriter(body, declarations);
  const parameters = type.inputs.map((input, i) =>
    words(spellType(input), parameterAttributes(arg_attrs?.[i], op), w?.parameters[i].name),
  );
  const head = words(
    spellLinking(fn),
    spellConvention(fn.CConv),
    parameterAttributes(res_attrs?.[0], op),
    spellType(type.result),
    spellSymbol(sym_name) + spellParameters(parameters, type),
    fn.unnamed_addr,
    functionAttributes(op),
    alignment && `align ${alignment}`,
  );
  return w ? numbered(`\ndefine ${head} {\n${w.write()}\n}\n`, w.parameters) : `\ndeclare ${head}\n`;
}

function spellTarget(module: Operation, key: string, attribute: string): string {
  const value = module.attribute(attribute);
  return value instanceof StringAttr && value.value ? `target ${key} = ${quoted(value.value)}\n` : "";
}

/** What is left of a transform script that has been erased. */
const isEmptyModule = (op: Operation): boolean => op.name === "builtin.module" && !op.regions[0].body.first;

/** A verified module of the llvm dialect as LLVM IR, in pieces. Throws a `DiagnosticError` at any other op. */
export function llvmIrChunks(module: Operation): string[] {
  const { ops } = module.regions[0].body;
  for (const op of ops) if (op.def !== llvm.Global && op.def !== llvm.Func && !isEmptyModule(op)) refuseUnlowered(op);
  const declarations = new Set<string>();
  const globals = ops.filter(({ def }) => def === llvm.Global).map(spellGlobal);
  const functions = ops.filter(({ def }) => def === llvm.Func);
  const definitions = functions.map((fn) => spellFunction(fn, declarations));
  // A program may declare an intrinsic itself.
  const declared = new Set(functions.map((fn) => spellSymbol(llvm.Func.view(fn).sym_name)));
  return [
    `; ModuleID = 'LLVMDialectModule'\nsource_filename = "LLVMDialectModule"\n`,
    spellTarget(module, "datalayout", "llvm.data_layout"),
    spellTarget(module, "triple", "llvm.target_triple"),
    globals.length > 0 ? "\n" : "",
    ...globals,
    ...definitions,
    ...[...declarations].filter((text) => !declared.has(/@[\w.]+/.exec(text)?.[0] ?? "")).map((text) => `\n${text}\n`),
  ];
}
