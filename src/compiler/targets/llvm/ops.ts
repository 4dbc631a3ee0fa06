import * as arith from "../../../dialects/arith/ops.ts";
import { elementBytes, elementOf, type Operation, range, required, type Value } from "../../../dialects/kit.ts";
import { voidType } from "../../../dialects/llvm/types.ts";
import * as memref from "../../../dialects/memref/ops.ts";
import * as vector from "../../../dialects/vector/ops.ts";
import { ALIGNMENT } from "../../../runtime/module-format.ts";
import { Word } from "../../../runtime/native-abi.ts";
import { cannotCompile } from "../../unsupported.ts";
import { callHost, contextPointer, writeAssertion, writeCall } from "./calls.ts";
import { writeFor, writeIf, writeParallel, writeWhile } from "./control-flow.ts";
import type { FunctionWriter } from "./function-writer.ts";
import { INSTRUCTIONS } from "./instructions.ts";
import { STACK_BUFFER_BYTES } from "./stack-buffers.ts";
import { sumWithQuads, WORD_INSTRUCTIONS } from "./words.ts";
import { Operand, spellType } from "./writer/spelling.ts";
import { call, extractLane, insertLane, int32, intrinsicName, shuffle } from "./writer/writer.ts";

/** Writes an op, and gives its results. */
type Writer = (w: FunctionWriter, op: Operation) => readonly Operand[];

function pointerTo(w: FunctionWriter, buffer: Value, position: Value): Operand {
  return w.value(
    buffer.type,
    `getelementptr ${spellType(elementOf(buffer.type))}, ${w.get(buffer)}, ${w.get(position)}`,
  );
}

/** The end of a load or a store. */
function placeOf(w: FunctionWriter, buffer: Value, position: Value): string {
  return `${pointerTo(w, buffer, position)}, align ${elementBytes(elementOf(buffer.type))}`;
}

const writePrefetch: Writer = (w, op) => {
  const { memref: buffer, indices, localityHint } = memref.Prefetch.view(op);
  const hints = [0, localityHint, 1].map(int32);
  call(w, intrinsicName("prefetch", [buffer.type]), [pointerTo(w, buffer, indices[0]), ...hints], voidType);
  return [];
};

const writeLoad: Writer = (w, { operands: [buffer, position], result: { type } }) => [
  w.value(type, `load ${spellType(type)}, ${placeOf(w, buffer, position)}`),
];

const writeStore: Writer = (w, { operands: [value, buffer, position] }) => {
  w.line(`store ${w.get(value)}, ${placeOf(w, buffer, position)}`);
  return [];
};

/** The values `passed` if `condition` holds, or else those of the code that `otherwise` writes. */
function unless(
  w: FunctionWriter,
  condition: string,
  passed: readonly Operand[],
  otherwise: () => readonly Operand[],
): Operand[] {
  const [other, done] = [w.freshLabel(), w.freshLabel()];
  const skipping = w.edge(passed);
  w.end(`br i1 ${condition}, label %${done}, label %${other}`, other);
  const edge = w.edge(otherwise());
  w.end(`br label %${done}`, done);
  const { merged, add } = w.merge(skipping);
  add(edge);
  return merged;
}

function allocateOnHost(w: FunctionWriter, op: Operation, bytes: string): Operand {
  const { type } = op.result;
  const ask = (): Operand[] => [
    w.value(type, `inttoptr i64 ${callHost(w, Word.allocate, [`i32 ${w.linker.site(op)}`, `double ${bytes}`])} to ptr`),
  ];
  const place = w.stackPlaces.get(op.result);
  if (!place) return ask()[0];
  return unless(w, w.named(`fcmp ole double ${bytes}, ${STACK_BUFFER_BYTES}.0`), [new Operand(type, place)], ask)[0];
}

const writeAllocation: Writer = (w, op) => {
  const { type } = memref.Alloc.view(op).memref;
  const count = op.operands.map(w.get).at(0) ?? `i64 ${type.elementCount}`;
  const size = elementBytes(type.element);
  // As a double, the size cannot wrap around.
  if (!w.isKernel)
    return [allocateOnHost(w, op, w.named(`fmul double ${w.named(`uitofp ${count} to double`)}, ${size}.0`))];
  const buffer = new Operand(type, w.scratch);
  const roundedUp = w.named(`add i64 ${w.named(`mul ${count}, ${size}`)}, ${ALIGNMENT - 1}`);
  w.scratch = w.named(`getelementptr i8, ${buffer}, i64 ${w.named(`and i64 ${roundedUp}, ${-ALIGNMENT}`)}`);
  return [buffer];
};

const writeRelease: Writer = (w, op) => {
  const buffer = w.get(op.operand(0));
  const release = (): Operand[] => {
    callHost(w, Word.release, [`i32 ${w.linker.site(op)}`, buffer]);
    return [];
  };
  const place = w.stackPlaces.get(op.operand(0));
  return place ? unless(w, w.named(`icmp eq ${buffer}, ${place}`), [], release) : release();
};

const inData = (w: FunctionWriter, op: Operation, offset: number | string): Operand =>
  w.value(op.result.type, `getelementptr i8, ptr ${contextPointer(w, Word.data)}, i64 ${offset}`);

const writeGlobal: Writer = (w, op) => [inData(w, op, w.linker.offsetOf(memref.GetGlobal.view(op).name))];

const writeConstant: Writer = (w, op) => {
  const { offset, stride } = w.linker.placeOf(op);
  const at =
    op.operandCount > 0 ? w.named(`add i64 ${w.named(`mul ${w.get(op.operand(0))}, ${stride}`)}, ${offset}`) : offset;
  return [inData(w, op, at)];
};

/** A vector whose first lanes are the op's operands. */
function insertOperands(w: FunctionWriter, { operands, result: { type } }: Operation): Operand {
  return operands.reduce(
    (whole, element, lane) => insertLane(w, whole, w.get(element), int32(lane)),
    new Operand(type, "zeroinitializer"),
  );
}

const writeBroadcast: Writer = (w, op) => [
  shuffle(w, insertOperands(w, op), new Array(vector.Broadcast.view(op).vector.type.elementCount).fill(0)),
];

/** Combines the two halves until one lane is left. */
const writeReduction: Writer = (w, op) => {
  const { kind, vector: source, dest } = vector.Reduction.view(op);
  const emit = required(INSTRUCTIONS[vector.combiningOp(kind, dest.type)?.name ?? ""], `instruction for '${kind}'`);
  let rest = w.get(source);
  for (let half = source.type.elementCount / 2; half >= 1; half /= 2) {
    const halves = [0, half].map((start) =>
      shuffle(
        w,
        rest,
        range(half).map((lane) => start + lane),
      ),
    );
    rest = emit(w, halves, halves[0].type, op);
  }
  return [extractLane(w, rest, int32(0))];
};

const WRITERS: Readonly<Record<string, Writer | undefined>> = {
  "arith.constant": (w, op) => [w.get(op.result)],
  "cf.assert": writeAssertion,
  "func.call": writeCall,
  "scf.for": writeFor,
  "scf.parallel": writeParallel,
  "scf.if": writeIf,
  "scf.while": writeWhile,
  "memref.alloc": writeAllocation,
  "memref.alloca": writeAllocation,
  "memref.dealloc": writeRelease,
  "memref.get_global": writeGlobal,
  "tessera.constant": writeConstant,
  "memref.cast": (w, op) => [w.get(op.operand(0))],
  "memref.view": (w, op) => [
    w.value(op.result.type, `getelementptr i8, ${w.get(op.operand(0))}, ${w.get(op.operand(1))}`),
  ],
  "memref.extract_aligned_pointer_as_index": (w, op) => [
    w.value(op.result.type, `ptrtoint ${w.get(op.operand(0))} to i64`),
  ],
  "memref.load": writeLoad,
  "memref.store": writeStore,
  "memref.prefetch": writePrefetch,
  "vector.load": writeLoad,
  "vector.store": writeStore,
  "vector.broadcast": writeBroadcast,
  "vector.from_elements": (w, op) => [insertOperands(w, op)],
  "vector.extract": (w, op) => [
    extractLane(w, w.get(op.operand(0)), int32(vector.Extract.view(op).static_position[0])),
  ],
  "vector.shuffle": (w, op) => [shuffle(w, w.get(op.operand(0)), vector.Shuffle.view(op).mask, w.get(op.operand(1)))],
  "vector.reduction": writeReduction,
};

const writeElementwise: Writer = (w, op) => {
  const emit = INSTRUCTIONS[op.name] ?? WORD_INSTRUCTIONS[op.name] ?? cannotCompile(op);
  const fused = op.def === arith.AddI && sumWithQuads(w, op.operands);
  return [fused || emit(w, op.operands.map(w.get), op.result.type, op)];
};

export function writeOp(w: FunctionWriter, op: Operation): void {
  w.bind(op.results, (WRITERS[op.name] ?? writeElementwise)(w, op));
}
