import * as func from "../../dialects/func/ops.ts";
import {
  Builder,
  DialectAttr,
  DictionaryAttr,
  IntegerAttr,
  type Operation,
  opError,
  Refusal,
  required,
  symbolIn,
  TypeAttr,
  type Value,
  type ViewOf,
} from "../../dialects/kit.ts";
import * as llvm from "../../dialects/llvm/ops.ts";
import { addCInterface, cNameOf } from "./c-interface.ts";
import { Convention } from "./calling.ts";
import { type Lowering, lowering, type Site } from "./lowering.ts";
import type { LlvmTypes } from "./types.ts";

type Source = ViewOf<typeof func.Func>;

const LINKAGE = "llvm.linkage";
const READS_NO_MEMORY = "llvm.readnone";
const VARIADIC = "func.varargs";
const C_INTERFACE = "llvm.emit_c_interface";
const BARE_POINTERS = "llvm.bareptr";

const NO_EFFECTS = DialectAttr.get(
  "llvm",
  `memory_effects<${["other", "argMem", "inaccessibleMem", "errnoMem", "targetMem0", "targetMem1"].map((kind) => `${kind} = none`).join(", ")}>`,
);

/** Attributes such as `llvm.byval` name a type, which is converted too. */
function withConvertedTypes({ entries }: DictionaryAttr, types: LlvmTypes): DictionaryAttr {
  return DictionaryAttr.get(
    entries.map(([name, value]) => {
      const type = name.startsWith("llvm.") && value instanceof TypeAttr && types.typeFor(value.value);
      return [name, type ? TypeAttr.get(type) : value];
    }),
  );
}

/** An argument that becomes several loses its attributes. */
function argumentAttributes(
  { arg_attrs, function_type }: Source,
  convention: Convention,
  types: LlvmTypes,
): DictionaryAttr[] | undefined {
  const lists = arg_attrs?.flatMap((attributes, i) => {
    const parts = required(convention.argumentTypes(function_type.inputs[i]), "argument types");
    return parts.map(() => (parts.length === 1 ? withConvertedTypes(attributes, types) : DictionaryAttr.empty));
  });
  return lists?.some((list) => list !== DictionaryAttr.empty) ? lists : undefined;
}

function lowerCall(
  op: Operation,
  site: Site,
  convention: Convention,
  type: llvm.FuncType,
  target: string | Value,
): void {
  const b = Builder.before(op);
  const args = convention.passed(b, site, required(op.ask("call"), "call").args);
  const isDirect = typeof target === "string";
  const { result } = b.createOp(llvm.Call, {
    callee: isDirect ? target : undefined,
    callee_operands: isDirect ? args : [target, ...args],
    var_callee_type: type.isVariadic ? type : undefined,
    no_inline: op.attribute("no_inline") !== undefined,
    result: type.results[0],
    discardable: op.attributes,
  });
  site.replace(op, convention.received(b, site, op, result));
}

function lowerUser(
  user: Operation,
  site: Site,
  convention: Convention,
  { sym_name, function_type }: ViewOf<typeof llvm.Func>,
): void {
  if (func.Call.match(user)?.callee === sym_name) lowerCall(user, site, convention, function_type, sym_name);
  if (func.Constant.match(user)?.value !== sym_name) return;
  const fields = { global_name: sym_name, res: llvm.ptr, discardable: user.attributes };
  site.replace(user, Builder.before(user).create(llvm.AddressOf, fields));
}

function checkAttributes({ op, sym_name }: Source, signature: llvm.FuncType): void {
  const linkage = op.attribute(LINKAGE);
  if (linkage && !llvm.linkageAttr.test(linkage))
    throw new Refusal(opError(op, `cannot be lowered with an '${LINKAGE}' that is no #llvm.linkage`));
  if (!op.attribute(C_INTERFACE)) return;
  if (signature.isVariadic) throw new Refusal(opError(op, "cannot have a C interface, since it is variadic"));
  if (op.parentOp && symbolIn(op.parentOp, cNameOf(sym_name)))
    throw new Refusal(opError(op, `cannot have a C interface, since '@${cNameOf(sym_name)}' is taken`));
}

/** A function is lowered with its returns and all that refer to it, so that both sides of a call always agree. */
const lowerFunction = lowering(func.Func, {
  match({ op, function_type }, types) {
    const convention = new Convention(
      types,
      types.options.hasBarePointers || op.attribute(BARE_POINTERS) !== undefined,
    );
    const signature = convention.signature(function_type, op.attribute(VARIADIC) === IntegerAttr.bool(true));
    return signature && { convention, signature };
  },
  rewrite(view, b, site, { convention, signature }) {
    const { op, sym_name, function_type } = view;
    checkAttributes(view, signature);
    const users = op.parentOp ? site.usersOfSymbol(op.parentOp, sym_name) : [];
    const linkage = op.attribute(LINKAGE);
    const fn = b.createOp(llvm.Func, {
      sym_name,
      sym_visibility: view.sym_visibility,
      function_type: signature,
      arg_attrs: argumentAttributes(view, convention, site.types),
      res_attrs: function_type.results.length === 1 ? view.res_attrs : undefined,
      linkage: linkage && llvm.linkageAttr.test(linkage) ? llvm.linkageAttr.read(linkage) : undefined,
      memory_effects: op.attribute(READS_NO_MEMORY) && NO_EFFECTS,
      discardable: [LINKAGE, READS_NO_MEMORY, VARIADIC].reduce((all, name) => all.with(name, undefined), op.attributes),
      body: view.body,
    });
    op.erase();
    if (fn.body.entry)
      site.convertSignature(fn.body.entry, (type) => required(convention.argumentTypes(type), "types"));
    for (const { last } of fn.body.blocks) {
      if (last?.def !== func.Return) continue;
      const at = Builder.before(last);
      at.create(llvm.Return, {
        arg: convention.returned(at, site, last, signature.result),
        discardable: last.attributes,
      });
      last.erase();
    }
    for (const user of users) lowerUser(user, site, convention, fn);
    if (fn.op.attribute(C_INTERFACE) && !convention.isBare) addCInterface(fn, function_type, view.arg_attrs, site);
  },
});

const lowerIndirectCall = lowering(func.CallIndirect, {
  match({ callee }, types) {
    const convention = new Convention(types, types.options.hasBarePointers ?? false);
    const signature = convention.signature(callee.type);
    return signature && { convention, signature };
  },
  rewrite: ({ op, callee }, _, site, { convention, signature }) =>
    lowerCall(op, site, convention, signature, site.value(callee)),
});

export const funcRules: readonly Lowering[] = [lowerFunction, lowerIndirectCall];
