import { Refusals } from "./failures.ts";
import {
  booleanOption,
  DiagnosticError,
  definePass,
  definite,
  IntegerAttr,
  i64,
  listOption,
  noteAt,
  type Operation,
  type Pass,
  type Payload,
  type Rewriter,
  RuleFault,
  StringAttr,
  stringOption,
} from "./kit.ts";
import { NamedSequence, type Sequence } from "./ops/sequences.ts";
import { Script } from "./script.ts";

/** The dialects whose ops the steps of a script create. */
const CREATED_DIALECTS = "affine arith bufferization cf func linalg math memref scf tensor ub vector".split(" ");

function opsWhere(root: Operation, test: (op: Operation) => boolean): Operation[] {
  const found: Operation[] = [];
  root.walk((op) => test(op) && found.push(op));
  return found;
}

function entryPoint(root: Operation, name: string): Sequence {
  const [entry] = opsWhere(root, (op) => NamedSequence.match(op)?.sym_name === name);
  if (!entry) throw definite(root, `could not find a nested named sequence with name: ${name}`);
  return NamedSequence.view(entry);
}

function taggedOp(root: Operation, tag: string): Operation {
  const [first, second] = opsWhere(root, (op) => op.attribute("transform.target_tag") === StringAttr.get(tag));
  if (!first) throw definite(root, `could not find the operation with transform.target_tag="${tag}" attribute`);
  if (second)
    throw definite(
      second,
      `repeated operation with the target tag '${tag}'`,
      noteAt(first, "previously seen operation"),
    );
  return first;
}

/** `name` is the ops of that name, `^name` their results, and `#1;2` those integers. */
function trailingArgument(root: Operation, text: string): Payload[] {
  if (/^#-?\d+(;-?\d+)*$/.test(text))
    return text
      .slice(1)
      .split(";")
      .map((digits) => IntegerAttr.get(i64, BigInt(digits)));
  if (text.startsWith("#")) throw definite(root, `couldn't parse integer pass argument ${text}`);
  const ops = opsWhere(root, ({ name }) => name === text.replace(/^\^/, ""));
  return text.startsWith("^") ? ops.flatMap(({ results }) => results) : ops;
}

function runScript({ op, body }: Sequence, script: Script, extra: readonly Payload[][], rewriter: Rewriter): void {
  if (body.isEmpty) throw definite(op, "unresolved external named sequence");
  const expected = body.body.arguments.length - 1;
  if (expected !== extra.length)
    throw definite(
      op,
      `operation expects ${expected} extra value bindings, but ${extra.length} were provided to the interpreter`,
    );
  try {
    script.runBlock(body.body, [[script.root], ...extra]);
  } catch (error) {
    // A tool that skips rewrites wants the program as it is then, though later steps miss what they were to work on.
    if (script.rewriter.wasHeldBack && error instanceof DiagnosticError && !(error instanceof RuleFault)) return;
    if (error instanceof Refusals) for (const diagnostic of error.earlier) rewriter.report(diagnostic);
    throw error;
  }
}

/** The pass, for scripts that may apply `passes`. */
export function transformInterpreter(passes: readonly Pass[]): Pass {
  return definePass({
    name: "transform-interpreter",
    summary: "Runs the transform script that the program holds",
    requires: [...new Set(["transform", ...CREATED_DIALECTS, ...passes.flatMap(({ requires }) => requires ?? [])])],
    options: {
      "entry-point": stringOption("__transform_main", "The named sequence to run"),
      "debug-payload-root-tag": stringOption("", "Transform only the op with this `transform.target_tag`"),
      "debug-bind-trailing-args": listOption(
        "The entry point's other arguments: `name` for the ops of that name, `^name` for their results, `#1;2` for integers",
      ),
      "disable-expensive-checks": booleanOption(false, "Has no effect: handles are always checked"),
    },
    run(op, rewriter, options) {
      const entry = entryPoint(op, options["entry-point"]);
      const tag = options["debug-payload-root-tag"];
      const root = tag ? taggedOp(op, tag) : op;
      const extra = options["debug-bind-trailing-args"].map((text) => trailingArgument(root, text));
      runScript(entry, new Script(rewriter, root, passes), extra, rewriter);
    },
  });
}
