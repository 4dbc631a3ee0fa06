import {
  type ArgumentRef,
  Block,
  type DictionaryAttr,
  type Operation,
  type OpParser,
  type OpPrinter,
  Region,
  required,
  sameItems,
  TensorType,
  typesOf,
  type Value,
} from "../kit.ts";
import { parseIntegers } from "./attribute-forms.ts";

interface Reduction {
  readonly inputs: readonly Value[];
  readonly init_values: readonly Value[];
  readonly dimensions: readonly number[];
  readonly body: Region;
}

/** The commutative ops. A body that only applies one of them is written as its name. */
const SHORT_BODIES = ["add", "and", "maximum", "minimum", "multiply", "or", "xor"].map((name) => `stablehlo.${name}`);

function bodyApplying(p: OpParser, name: string, input: Value): Region {
  const def = p.context.op(name);
  const operands = def?.operandGroups.list.map((group) => group.name);
  if (def?.dialect !== "stablehlo" || String(operands) !== "lhs,rhs" || !(input.type instanceof TensorType))
    return p.failOp("expected a tensor, and a binary op of the stablehlo dialect to apply to it", p.opStart);
  const result = TensorType.get([], input.type.element);
  const location = p.locationAt(p.opStart);
  const block = new Block([result, result], location);
  const [lhs, rhs] = block.arguments;
  const applied = def.instantiate({ lhs, rhs, result }, location);
  block.insert(applied);
  block.insert(required(p.context.op("stablehlo.return"), "return").instantiate({ values: applied.results }, location));
  return new Region(block);
}

/** `reducer(%a: type, %x: type) (%b: type, %y: type) { ... }`, with a pair for each input. */
function parseBody(p: OpParser): Region {
  p.expect("reducer");
  const pairs: ArgumentRef[][] = [];
  while (p.at("(")) pairs.push(p.list("(", () => p.argument()));
  if (pairs.some((pair) => pair.length !== 2)) p.failOp("expected pairs of arguments");
  return p.region([...pairs.map(([first]) => first), ...pairs.map(([, second]) => second)]);
}

export function parseReduce(p: OpParser): Reduction & { results: readonly TensorType[]; discardable: DictionaryAttr } {
  const pairs = p.separated(() => {
    p.expect("(");
    const input = p.operand();
    p.expect("init");
    p.expect(":");
    const init = p.operand();
    p.expect(")");
    return { input, init };
  });
  const applied = p.eat("applies") ? p.keyword() : undefined;
  for (const word of ["across", "dimensions", "="]) p.expect(word);
  const dimensions = parseIntegers(p);
  const discardable = p.attrDict();
  p.expect(":");
  const type = p.functionType();
  const operands = p.resolveAll([...pairs.map(({ input }) => input), ...pairs.map(({ init }) => init)], type.inputs);
  return {
    inputs: operands.slice(0, pairs.length),
    init_values: operands.slice(pairs.length),
    dimensions,
    discardable,
    results: type.results as readonly TensorType[],
    body: applied ? bodyApplying(p, applied, operands[0]) : parseBody(p),
  };
}

/** The op that the body does nothing but apply to its arguments. */
function appliedOp({ inputs, body: { body } }: Reduction): Operation | undefined {
  const [first, last, ...rest] = body.ops;
  const scalar = inputs[0].type instanceof TensorType && TensorType.get([], inputs[0].type.element);
  const isShort =
    last &&
    rest.length === 0 &&
    SHORT_BODIES.includes(first.name) &&
    first.allAttributes.length === 0 &&
    sameItems(first.operands, body.arguments) &&
    sameItems(last.operands, first.results) &&
    [...first.operands, first.result].every(({ type }) => type === scalar);
  return isShort ? first : undefined;
}

export function printReduce(p: OpPrinter, reduction: Reduction & { readonly op: Operation }): void {
  const { op, inputs, init_values, dimensions, body } = reduction;
  p.separated(inputs, (input, i) => p.print`(${input} init: ${init_values[i]})`);
  const applied = appliedOp(reduction);
  if (applied) p.print` applies ${applied.name}`;
  p.print` across dimensions = [${dimensions}]`;
  p.attrDict(op, ["dimensions"]);
  p.write(" : ");
  p.functionType(typesOf(op.operands), typesOf(op.results));
  if (applied) return;
  p.newline();
  p.write(" reducer");
  for (const i of inputs.keys()) {
    p.write("(");
    p.separated([i, i + inputs.length], (position) => p.argument(body.body.arguments[position]));
    p.write(") ");
  }
  p.write(" ");
  p.region(body, { entryArguments: false });
}
