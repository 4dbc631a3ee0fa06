import * as func from "../../dialects/func/ops.ts";
import {
  Builder,
  DenseElementsAttr,
  i32,
  index,
  MemRefType,
  type Operation,
  rankedTensor,
  symbolIn,
  TensorType,
  type Value,
} from "../../dialects/kit.ts";
import * as memref from "../../dialects/memref/ops.ts";
import * as tensor from "../../dialects/tensor/ops.ts";
import { LAYER, layerNumberOf } from "../../dialects/tessera/layers.ts";
import { GROWTH_WORDS, GrowthWord } from "../../runtime/growth.ts";
import { recordGrowth } from "../calling/signature.ts";
import { type Decisions, defineDecision } from "../decisions.ts";
import { functionsOf, isExported } from "../functions.ts";
import { add, mul } from "../single-ops.ts";
import { type Append, appendsIn, isArgumentOf, isDynamicAlong, uncast } from "./appends.ts";
import { appendInRoom, GROWTH_TABLE, narrowUses, TableRow } from "./rooms.ts";

const GROW_IN_PLACE = defineDecision("grow-in-place", {
  summary: "Lets a result that is an argument with more rows, such as a key-value cache, share that argument's memory",
  otherwise: "The argument is copied",
});

/** A function that appends. It has a row of the table for each append, and a layer has them for each of its calls. */
interface Appender {
  readonly fn: Operation;
  readonly appends: readonly Append[];
  readonly calls: readonly Operation[];
  readonly firstWord: number;
}

const wordsPerCall = ({ appends }: Appender): number => appends.length * GROWTH_WORDS;

class Grower {
  /** An exported function's argument can grow into only one result. */
  private readonly grown = new Set<Value>();

  constructor(private readonly table: MemRefType) {}

  inEntry({ fn, appends, firstWord }: Appender): void {
    for (const [i, append] of appends.entries()) {
      const word = firstWord + i * GROWTH_WORDS;
      this.grown.add(fn.regions[0].body.arguments[append.input]);
      appendInRoom(fn, append, new TableRow(this.table, () => word));
      recordGrowth(fn, { ...append, word });
    }
  }

  /** Passes a room through `call`, if the tensor comes from an exported function's caller and goes back there. */
  private throughCall(call: Operation, { input, output, axis }: Append, word: number): void {
    const entry = call.parentOp;
    const room = uncast(call.operand(input));
    if (!entry || !isExported(entry) || !isArgumentOf(entry, room) || this.grown.has(room)) return;
    const { body } = entry.regions[0];
    const result = call.results[output].as(rankedTensor);
    const returned = body.terminator.uses.find(({ value }) => uncast(value) === result && isDynamicAlong(value, axis));
    if (!returned || !isDynamicAlong(room, axis)) return;
    this.grown.add(room);

    const row = new TableRow(this.table, () => word);
    const passedType = call.operand(input).as(rankedTensor).type;
    const start = new Builder(body, body.first, call.location);
    narrowUses(start, room.as(rankedTensor), room.uses, { row, axis, word: GrowthWord.inputLength });
    call.setOperand(input, tensor.castTo(Builder.before(call), room.as(rankedTensor), passedType));

    const after = new Builder(body, call.next, call.location);
    const returnedType = returned.value.as(rankedTensor).type;
    const others = result.uses.filter((use) => use !== returned);
    if (others.length > 0) narrowUses(after, result, others, { row, axis, word: GrowthWord.outputLength });
    returned.set(tensor.castTo(after, result, returnedType));
    recordGrowth(entry, { input: room.index, output: returned.index, axis, word });
  }

  /** The runtime leaves the rows of the other calls zero, so their tensors fill their rooms. */
  inLayer(appender: Appender): void {
    const { fn, appends, calls, firstWord } = appender;
    const number = fn.regions[0].body.arguments[0].as(index);
    for (const [i, append] of appends.entries()) {
      const word = firstWord + i * GROWTH_WORDS;
      appendInRoom(fn, append, new TableRow(this.table, (b) => add(b, word, mul(b, number, wordsPerCall(appender)))));
      for (const call of calls) this.throughCall(call, append, word + layerNumberOf(call) * wordsPerCall(appender));
    }
  }
}

function callsOf(fn: Operation, functions: readonly Operation[]): Operation[] {
  const { sym_name } = func.Func.view(fn);
  const calls: Operation[] = [];
  for (const caller of functions) caller.walk((op) => func.Call.match(op)?.callee === sym_name && calls.push(op));
  return calls;
}

/** Lets the tensors that exported functions give back with more rows grow in the memory that they came in. */
export function growInPlace(module: Operation, decisions: Decisions): void {
  // A later stage's output, compiled again.
  if (symbolIn(module, GROWTH_TABLE)) return;
  const functions = functionsOf(module);
  const appenders: Appender[] = [];
  let words = 0;
  for (const fn of functions.filter((each) => isExported(each) || each.attribute(LAYER))) {
    const appends = appendsIn(fn).filter(({ concat, input }) =>
      decisions.take(GROW_IN_PLACE, concat.location, `it appends to argument ${input}, and is returned`),
    );
    if (appends.length === 0) continue;
    const appender = { fn, appends, calls: callsOf(fn, functions), firstWord: words };
    appenders.push(appender);
    words += wordsPerCall(appender) * (1 + Math.max(0, ...appender.calls.map(layerNumberOf)));
  }
  if (words === 0) return;
  const type = MemRefType.get([words], i32);
  new Builder(module.regions[0].body, undefined, module.location).create(memref.Global, {
    sym_name: GROWTH_TABLE,
    sym_visibility: "private",
    type,
    initial_value: DenseElementsAttr.get(TensorType.get([words], i32), [0]),
  });
  const grower = new Grower(type);
  for (const appender of appenders)
    if (isExported(appender.fn)) grower.inEntry(appender);
    else grower.inLayer(appender);
}
