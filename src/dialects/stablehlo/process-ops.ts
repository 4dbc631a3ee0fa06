// Ops that order effects, or talk to the host and to other processes. A compiled program is one process.

import {
  type AnyOpDef,
  anyAttr,
  DialectData,
  type Directive,
  defineOp,
  FunctionType,
  IntegerType,
  type OperandRef,
  optionalAttr,
  TensorType,
  type Type,
  type Value,
  variadic,
  writes,
} from "../kit.ts";
import { checkResults } from "./checks.ts";
import type { Parsed } from "./syntax.ts";
import { hloTensor, hloValue, token, tokenType } from "./types.ts";

const newToken = {
  results: { result: token },
  traits: ["pure"],
  evaluate: (): DialectData => new DialectData([]),
} as const;

export const CreateToken = defineOp("stablehlo.create_token", {
  summary: "A token that comes after nothing",
  ...newToken,
  format: "attr-dict `:` type($result)",
});

/** The token type, once for all. */
const Tokens: Directive = {
  parse(p, refs: readonly OperandRef[]): Parsed {
    const type = p.type();
    return type instanceof FunctionType ? [type.inputs, type.results] : [refs.map((): Type => type), [type]];
  },
  print: (p, _: readonly Value[]) => p.type(tokenType),
};

export const AfterAll = defineOp("stablehlo.after_all", {
  summary: "A token that comes after all of some others",
  operands: { inputs: variadic(token) },
  ...newToken,
  format: "$inputs attr-dict `:` custom<Tokens>(ref($inputs), type($inputs), type($result))",
  directives: { Tokens },
});

export const [ReplicaId, PartitionId] = ["replica", "partition"].map((what) =>
  defineOp(`stablehlo.${what}_id`, {
    summary: `The number of this ${what}, which is 0`,
    results: { result: hloTensor },
    traits: ["pure"],
    format: "attr-dict `:` type($result)",
    verify: ({ op }) => checkResults(op, [TensorType.get([], IntegerType.get(32, "unsigned"))]),
  }),
);

/** An op that is read and printed whole. `attributes` are the names of its own, with `?` after the optional ones. */
function communication(name: string, summary: string, attributes: string): AnyOpDef {
  return defineOp(`stablehlo.${name}`, {
    summary,
    operands: { values: variadic(hloValue) },
    attributes: Object.fromEntries(
      attributes
        .split(" ")
        .map((each) => (each.endsWith("?") ? [each.slice(0, -1), optionalAttr(anyAttr)] : [each, anyAttr])),
    ),
    results: { results: variadic(hloValue) },
    regions: { computations: "oneBlock[]" },
    effects: () => [writes()],
  });
}

const GROUPS = "replica_groups channel_handle?";

export const COLLECTIVES = [
  communication(
    "all_gather",
    "Joins the tensors of a group of processes",
    `${GROUPS} all_gather_dim use_global_device_ids?`,
  ),
  communication("all_reduce", "Combines the tensors of a group of processes", `${GROUPS} use_global_device_ids?`),
  communication(
    "all_to_all",
    "Trades parts within a group of processes",
    `${GROUPS} split_dimension concat_dimension split_count`,
  ),
  communication("collective_broadcast", "The tensor of the first process of a group", GROUPS),
  communication(
    "collective_permute",
    "Sends tensors between pairs of processes",
    "source_target_pairs channel_handle?",
  ),
  communication("cross-replica-sum", "The sum over a group of processes", "replica_groups"),
  communication(
    "reduce_scatter",
    "This process's part of a combination",
    `${GROUPS} scatter_dimension use_global_device_ids?`,
  ),
];

const CHANNEL = "channel_handle is_host_transfer? source_target_pairs?";

export const TRANSFERS = [
  communication("infeed", "Reads from the host", "infeed_config? layout?"),
  communication("outfeed", "Writes to the host", "outfeed_config?"),
  communication("recv", "Reads from a channel", CHANNEL),
  communication("send", "Writes to a channel", CHANNEL),
];
