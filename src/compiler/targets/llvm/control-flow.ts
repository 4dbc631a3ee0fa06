import { i1, type Operation, type Value } from "../../../dialects/kit.ts";
import * as scf from "../../../dialects/scf/ops.ts";
import { cannotCompile } from "../../unsupported.ts";
import { poll } from "./calls.ts";
import type { FunctionWriter } from "./function-writer.ts";
import type { Operand } from "./writer/spelling.ts";
import { binary } from "./writer/writer.ts";

/** Gives the carried values' last state. `writeBody` takes the counter and those values, and gives their next state. */
function writeLoop(
  w: FunctionWriter,
  bounds: readonly [lower: Value, upper: Value, step: Value],
  lessThan: "slt" | "ult",
  inits: readonly Operand[],
  writeBody: (counter: Operand, carried: Operand[]) => Operand[],
): Operand[] {
  const [lower, upper, step] = bounds.map(w.get);
  const [body, exit] = [w.freshLabel(), w.freshLabel()];
  const [entering, skipping] = [w.edge([lower, ...inits]), w.edge(inits)];
  w.end(`br i1 ${w.named(`icmp ${lessThan} ${lower}, ${upper.name}`)}, label %${body}, label %${exit}`, body);
  const head = w.merge(entering);
  const [counter, ...carried] = head.merged;
  if (!w.isKernel) poll(w);
  const yielded = writeBody(counter, carried);
  const next = binary(w, "add", counter, step);
  // A kernel's counters never come near wrapping. Elsewhere, the distance to the end is what is compared.
  const goesOn = w.isKernel
    ? w.value(i1, `icmp ${lessThan} ${next}, ${upper.name}`)
    : w.value(i1, `icmp ugt ${binary(w, "sub", upper, counter)}, ${step.name}`);
  head.add(w.edge([next, ...yielded]));
  const leaving = w.edge(yielded);
  w.end(`br ${goesOn}, label %${body}, label %${exit}`, exit);
  const tail = w.merge(skipping);
  tail.add(leaving);
  return tail.merged;
}

export function writeFor(w: FunctionWriter, op: Operation): Operand[] {
  const { lowerBound, upperBound, step, initArgs, region } = scf.For.view(op);
  const lessThan = op.attribute("unsignedCmp") ? "ult" : "slt";
  return writeLoop(w, [lowerBound, upperBound, step], lessThan, initArgs.map(w.get), (counter, carried) =>
    w.block(region.body, [counter, ...carried]),
  );
}

/** One that scheduling left alone runs on one thread. */
export function writeParallel(w: FunctionWriter, op: Operation): Operand[] {
  const { lowerBound, upperBound, step, region } = scf.Parallel.view(op);
  const nest = (counters: readonly Operand[], depth = counters.length): Operand[] =>
    depth === step.length
      ? w.block(region.body, counters)
      : writeLoop(w, [lowerBound[depth], upperBound[depth], step[depth]], "slt", [], (counter) =>
          nest([...counters, counter]),
        );
  if (op.results.length > 0) cannotCompile(op, "it has reductions");
  return nest([]);
}

export function writeIf(w: FunctionWriter, op: Operation): Operand[] {
  const labels = [w.freshLabel(), w.freshLabel(), w.freshLabel()];
  w.end(`br ${w.get(op.operand(0))}, label %${labels[0]}, label %${labels[1]}`, labels[0]);
  const [taken, otherwise] = op.regions.map(({ entry }, i) => {
    const edge = w.edge(entry ? w.block(entry, []) : []);
    w.end(`br label %${labels[2]}`, labels[i + 1]);
    return edge;
  });
  const { merged, add } = w.merge(taken);
  add(otherwise);
  return merged;
}

export function writeWhile(w: FunctionWriter, op: Operation): Operand[] {
  const { inits, before, after } = scf.While.view(op);
  const [test, body, exit] = [w.freshLabel(), w.freshLabel(), w.freshLabel()];
  const entering = w.edge(inits.map(w.get));
  w.end(`br label %${test}`, test);
  const { merged, add } = w.merge(entering);
  poll(w);
  const [condition, ...forwarded] = w.block(before.body, merged);
  w.end(`br ${condition}, label %${body}, label %${exit}`, body);
  add(w.edge(w.block(after.body, forwarded)));
  w.end(`br label %${test}`, exit);
  return forwarded;
}
