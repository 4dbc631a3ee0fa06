// Every call is synchronous here, so a fence has always been reached.
import {
  constantInt,
  defineOp,
  type Effect,
  exactly,
  i32,
  i64,
  index,
  integerEnum,
  type RequiredKind,
  variadic,
  writes,
} from "../kit.ts";
import { device, fence } from "./types.ts";

const status = exactly(i32, "32-bit signless integer");

const noFlags = integerEnum(i64, ["None"], "fence flags");
const flags: RequiredKind<"None"> = {
  ...noFlags,
  syntax: noFlags.syntax && { parse: noFlags.syntax.parse, spell: () => '"None"' },
};
const FLAGS = "`flags` `(` $flags `)`";

const synchronizes = { effects: (): Effect[] => [writes()] };

export const DevicesGet = defineOp("hal.devices.get", {
  summary: "The device at a position",
  operands: { position: index },
  results: { result: device },
  traits: ["pure"],
  format: "$position attr-dict `:` type($result)",
  resultNames: ({ position }) => `device_${constantInt(position) ?? "n"}`,
  evaluate: () => 0n,
});

export const FenceCreate = defineOp("hal.fence.create", {
  summary: "A new fence",
  operands: { device },
  attributes: { flags },
  results: { result: fence },
  ...synchronizes,
  format: `\`device\` \`(\` $device \`:\` type($device) \`)\` ${FLAGS} \`:\` type($result) attr-dict-with-keyword`,
  resultNames: "fence",
  evaluate: () => 0n,
});

export const FenceJoin = defineOp("hal.fence.join", {
  summary: "A fence that is reached when several others are",
  operands: { fences: variadic(fence) },
  attributes: { flags },
  results: { result: fence },
  traits: ["pure"],
  format: `\`at\` \`(\` \`[\` $fences \`]\` \`)\` ${FLAGS} \`->\` type($result) attr-dict-with-keyword`,
  resultNames: "fence",
  evaluate: () => 0n,
});

export const FenceSignal = defineOp("hal.fence.signal", {
  summary: "Marks a fence as reached",
  operands: { fence },
  ...synchronizes,
  format: "`<` $fence `:` type($fence) `>` attr-dict-with-keyword",
  evaluate: () => undefined,
});

export const FenceAwait = defineOp("hal.fence.await", {
  summary: "Waits for fences, and gives the status 0",
  operands: { timeout_millis: status, fences: variadic(fence) },
  attributes: { flags },
  results: { status },
  ...synchronizes,
  format: `\`until\` \`(\` \`[\` $fences \`]\` \`)\` \`timeout_millis\` \`(\` $timeout_millis \`)\` ${FLAGS} \`:\` type($status) attr-dict-with-keyword`,
  resultNames: "status",
  evaluate: () => 0n,
});
