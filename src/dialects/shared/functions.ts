import {
  type ArgumentRef,
  arrayOf,
  DictionaryAttr,
  dictionaryAttr,
  FunctionType,
  instanceOf,
  lookupSymbol,
  type OpBehavior,
  type Operation,
  type OpParser,
  type OpPrinter,
  opError,
  optionalAttr,
  plainError,
  Region,
  required,
  stringAttr,
  type Type,
  TypeAttr,
  typeKind,
  typesOf,
  type UncheckedFields,
  type Verdict,
  type View,
} from "../kit.ts";

const attributeLists = optionalAttr(arrayOf(dictionaryAttr, "Array of dictionary attributes"));

/** The attributes that describe the arguments and results of a function or a call. */
export const signatureAttributes = { arg_attrs: attributeLists, res_attrs: attributeLists };

export const functionAttributes = {
  sym_name: stringAttr,
  function_type: typeKind(instanceOf(FunctionType, "function type"), "type attribute of function type"),
  sym_visibility: optionalAttr(stringAttr),
  ...signatureAttributes,
};

type FunctionSlots = {
  operands: Record<never, never>;
  attributes: typeof functionAttributes;
  results: Record<never, never>;
  regions: { readonly body: "any" };
  successors: Record<never, never>;
};

type Typed = Pick<FunctionType, "inputs" | "results">;

declare module "../../ir/op-spec.ts" {
  interface Capabilities {
    /** What a function takes and gives, if its type is not a builtin one. */
    parameters: Typed;
    /** Adds a function beside this lowered one that calls it, and is called much as one of the type `original` is. */
    unlowered: (original: FunctionType) => Operation | undefined;
  }
}

export function parametersOf(fn: Operation): Typed | undefined {
  const type = fn.attribute("function_type");
  return type instanceof TypeAttr && type.value instanceof FunctionType ? type.value : fn.ask("parameters");
}

interface Parameter {
  readonly type: Type;
  readonly attributes?: DictionaryAttr;
}

function listsOf(parameters: readonly Parameter[]): DictionaryAttr[] | undefined {
  const lists = parameters.map(({ attributes }) => attributes ?? DictionaryAttr.empty);
  return lists.some((list) => list !== DictionaryAttr.empty) ? lists : undefined;
}

type ResultParser = (named: readonly ArgumentRef[]) => Type;

interface Signature {
  readonly function_type: FunctionType;
  readonly arg_attrs?: readonly DictionaryAttr[];
  readonly res_attrs?: readonly DictionaryAttr[];
  /** Whether `...` ends the arguments. */
  readonly isVariadic?: boolean;
}

/** `(arguments) -> results`. `resultType` reads the type of a result, given the arguments that have names. */
export function parseSignature(
  p: OpParser,
  { resultType = (): Type => p.type(), mayBeVariadic }: { resultType?: ResultParser; mayBeVariadic?: boolean } = {},
): Signature & { readonly named: readonly ArgumentRef[] } {
  const named: ArgumentRef[] = [];
  const inputs: Parameter[] = [];
  let isVariadic = false;
  p.list("(", () => {
    if (isVariadic) p.failOp("variadic arguments must be in the end of the argument list");
    if (mayBeVariadic && p.eat("...")) isVariadic = true;
    else if (p.at("%")) {
      if (inputs.length > named.length) p.failOp("expected type instead of SSA identifier");
      inputs.push(named[named.push(p.argument()) - 1]);
    } else {
      if (named.length > 0) p.failOp("expected SSA identifier");
      inputs.push({ type: p.type(), attributes: p.attrDict() });
      p.trailingLocation();
    }
  });
  const results = !p.eat("->")
    ? []
    : p.at("(")
      ? p.list("(", () => ({ type: resultType(named), attributes: p.attrDict() }))
      : [{ type: resultType(named) }];
  const function_type = FunctionType.get(
    inputs.map(({ type }) => type),
    results.map(({ type }) => type),
  );
  return { function_type, arg_attrs: listsOf(inputs), res_attrs: listsOf(results), isVariadic, named };
}

/** The body, which is empty in a declaration. */
export function parseFunctionBody(p: OpParser, named: readonly ArgumentRef[]): Region {
  const start = p.offset;
  const body = p.at("{") && !p.at("{-#") ? p.region(named) : undefined;
  if (body?.isEmpty) p.failOp("expected non-empty function body", start);
  return body ?? new Region();
}

export function parseFunction(p: OpParser, resultType?: ResultParser): UncheckedFields<FunctionSlots> {
  const sym_visibility = p.optionalKeyword(["public", "private", "nested"]);
  const sym_name = p.symbolName();
  const { named, function_type, arg_attrs, res_attrs } = parseSignature(p, { resultType });
  const attributesStart = p.offset;
  const discardable = p.attrDictWithKeyword();
  for (const name of ["sym_visibility", "sym_name", "function_type"])
    if (discardable.get(name))
      p.failOp(
        `'${name}' is an inferred attribute and should not be specified in the explicit attribute dictionary`,
        attributesStart,
      );
  const body = parseFunctionBody(p, named);
  return { sym_name, sym_visibility, function_type, arg_attrs, res_attrs, body, discardable };
}

/** `(arguments) -> results`, with the names that `body` gives the arguments. */
export function printSignature(
  p: OpPrinter,
  { function_type, arg_attrs, res_attrs, isVariadic }: Signature,
  body?: Region,
): void {
  const unnamed =
    (lists: readonly DictionaryAttr[] | undefined) =>
    (type: Type, i: number): void => {
      p.type(type);
      p.optionalDictionary(lists?.[i]?.entries ?? []);
    };
  p.write("(");
  if (body?.entry) p.separated(body.entry.arguments, (argument, i) => p.argument(argument, arg_attrs?.[i].entries));
  else p.separated(function_type.inputs, unnamed(arg_attrs));
  if (isVariadic) p.write(function_type.inputs.length > 0 ? ", ..." : "...");
  p.write(")");
  if (res_attrs?.some((list) => list !== DictionaryAttr.empty)) {
    p.write(" -> (");
    p.separated(function_type.results, unnamed(res_attrs));
    p.write(")");
  } else p.optionalArrowTypes(function_type.results);
}

export function printFunctionBody(p: OpPrinter, body: Region): void {
  if (body.isEmpty) return;
  p.write(" ");
  p.region(body, { entryArguments: false });
}

export function printFunction(p: OpPrinter, view: View<FunctionSlots>, elided: readonly string[] = []): void {
  const { op, sym_name, sym_visibility, body } = view;
  p.write(sym_visibility ? ` ${sym_visibility} ` : " ");
  p.symbolName(sym_name);
  printSignature(p, view, body);
  p.attrDict(op, [...Object.keys(functionAttributes), ...elided], true);
  printFunctionBody(p, body);
}

function verifyAttributeLists(role: string, lists: readonly DictionaryAttr[] | undefined, count: number): Verdict {
  if (lists && lists.length !== count)
    return `expects ${role} attribute array to have the same number of elements as the number of function ${role}s, got ${lists.length}, but expected ${count}`;
  return (
    lists?.some(({ entries }) => entries.some(([name]) => !name.includes("."))) &&
    `${role}s may only have dialect attributes`
  );
}

export function verifyFunction({
  function_type: { inputs, results },
  arg_attrs,
  res_attrs,
  body,
}: Omit<Signature, "function_type"> & { readonly function_type: Typed; readonly body: Region }): Verdict {
  const problem =
    verifyAttributeLists("argument", arg_attrs, inputs.length) ||
    verifyAttributeLists("result", res_attrs, results.length);
  if (problem || body.isEmpty) return problem;
  const args = body.body.arguments;
  if (args.length !== inputs.length)
    return `entry block must have ${inputs.length} arguments to match function signature`;
  const wrong = args.find(({ type }, i) => type !== inputs[i]);
  return (
    wrong &&
    `type of entry block argument #${wrong.index}('${wrong.type}') must match the type of the corresponding argument in function signature('${inputs[wrong.index]}')`
  );
}

/** What every function-like op shares, given `functionAttributes` and a `body`. */
export const functionBehavior: Omit<OpBehavior<FunctionSlots>, "summary"> = {
  traits: ["affineScope", "allocationScope", "isolatedFromAbove", "symbol"],
  parse: parseFunction,
  print: printFunction,
  verify: verifyFunction,
  callableBody: ({ body }) => body,
};

/** Whether a call fits the type of its callee. */
export function verifyCall(op: Operation, { inputs, results }: Typed): Verdict {
  if (op.operandCount !== inputs.length) return "incorrect number of operands for callee";
  const i = inputs.findIndex((type, at) => type !== op.operand(at).type);
  if (i >= 0)
    return `operand type mismatch: expected operand type '${inputs[i]}', but provided '${op.operand(i).type}' for operand number ${i}`;
  if (op.resultCount !== results.length) return "incorrect number of results for callee";
  const wrong = op.results.find(({ type }, at) => type !== results[at]);
  const listed = (types: readonly unknown[]): string => types.map((type) => `'${type}'`).join(", ");
  return (
    wrong &&
    opError(
      op,
      `result type mismatch at index ${wrong.index}`,
      { message: `      op result types: ${listed(typesOf(op.results))}` },
      { message: `function result types: ${listed(results)}` },
    )
  );
}

export function bodyOf(user: Operation, name: string): Region {
  return required(lookupSymbol(user, name)?.ask("callableBody"), `function @${name}`);
}

/** Whether `op` returns what its function promises. */
export function verifyReturn(
  op: Operation,
  { sym_name, function_type }: { sym_name: string; function_type: Typed },
): Verdict {
  const values = op.operands;
  const { results } = function_type;
  if (values.length !== results.length)
    return `has ${values.length} operands, but enclosing function (@${sym_name}) returns ${results.length}`;
  const i = values.findIndex(({ type }, at) => type !== results[at]);
  return (
    i >= 0 &&
    plainError(
      op,
      `type of return operand ${i} ('${values[i].type}') doesn't match function result type ('${results[i]}') in function @${sym_name}`,
    )
  );
}
