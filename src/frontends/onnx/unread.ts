import { refuse } from "../../builder/refusal.ts";
import type { AttributeProto } from "./format/model.ts";

// An attribute or input that an operator does not read could change the result. So it is an error, unless it is here.

/** What an operator may leave unread. */
interface Leeway {
  /** Attributes and inputs that cannot change the result where they are not read. */
  readonly harmless?: readonly (string | number)[];
  /** Attributes of which only the default is implemented. */
  readonly defaults?: Readonly<Record<string, number | string>>;
}

/** They ask for a precision, and get float32 at least. */
const PRECISIONS = ["stash_type", "softmax_precision", "accuracy_level"];
/** They concern only casts to floats of 8 bits. */
const FLOAT8_OPTIONS = ["saturate", "round_mode"];
/** Automatic padding decides the output's size alone. */
const POOL: Leeway = { harmless: ["ceil_mode", "storage_order"] };
/** The weights give the size. The others, and the peepholes, are read in each step, and there may be no step. */
const RECURRENT: Leeway = { harmless: ["hidden_size", "input_forget", "linear_before_reset", 7] };
/** A tensor of rank 4 has its heads already. */
const HEAD_COUNTS = ["num_heads", "q_num_heads", "kv_num_heads"];

const FUSED_ATTENTION: Leeway = {
  harmless: ["rotary_embedding_dim"],
  defaults: { do_rotary: 0, past_present_share_buffer: 0 },
};

const LEEWAYS: Readonly<Record<string, Leeway | undefined>> = {
  Attention: { harmless: [...HEAD_COUNTS, "qk_matmul_output_mode", "right_window_size"] },
  AveragePool: POOL,
  BatchNormalization: { harmless: ["momentum"] },
  Cast: { harmless: FLOAT8_OPTIONS },
  CastLike: { harmless: FLOAT8_OPTIONS },
  Dropout: { harmless: ["ratio", "seed"] },
  GRU: RECURRENT,
  LinearAttention: { harmless: ["chunk_size"] },
  LpPool: POOL,
  LSTM: RECURRENT,
  MaxPool: POOL,
  // It is read for each box.
  NonMaxSuppression: { harmless: ["center_point_box"] },
  // It is read if there is no element.
  Optional: { harmless: ["type"] },
  QuantizeLinear: { harmless: FLOAT8_OPTIONS },
  // Each is read in the modes that use it. Input 1 is the region to crop.
  Resize: { harmless: ["antialias", "exclude_outside", "extrapolation_value", "keep_aspect_ratio_policy", 1] },
  RNN: RECURRENT,
  RotaryEmbedding: { harmless: HEAD_COUNTS },
  Scan: { harmless: ["scan_output_axes", "scan_output_directions"] },
  // The outputs give their number.
  Split: { harmless: ["num_outputs"] },
  // The result is always sorted.
  TopK: { harmless: ["sorted"] },
  "com.microsoft.Attention": FUSED_ATTENTION,
  // It only tells shape inference whether there is a second output.
  "com.microsoft.EmbedLayerNormalization": { harmless: ["mask_index_type"] },
  "com.microsoft.DynamicQuantizeLSTM": RECURRENT,
  "com.microsoft.MatMulBnb4": { harmless: ["training_mode"] },
  "com.microsoft.NhwcMaxPool": POOL,
  "com.microsoft.QAttention": FUSED_ATTENTION,
  "com.microsoft.QLinearAveragePool": POOL,
  "com.microsoft.GroupQueryAttention": {
    // These are read if there is a rotation.
    harmless: ["rotary_interleaved", 7, 8, 9],
    defaults: { qk_output: 0, k_quant_type: "NONE", v_quant_type: "NONE", kv_cache_bit_width: 0 },
  },
  // These are read unless the weights are empty.
  "com.microsoft.MatMulNBits": { harmless: ["bits", "block_size", 2, 3, 4], defaults: { weight_prepacked: 0 } },
  "com.microsoft.RotaryEmbedding": { harmless: HEAD_COUNTS, defaults: { is_packed_batching: 0, scale: 1 } },
};

export function checkUnreadAttribute(operator: string, name: string, attribute: AttributeProto): void {
  const { harmless, defaults } = LEEWAYS[operator] ?? {};
  // ONNX keeps names that start with two underscores for notes by tools.
  if (harmless?.includes(name) || PRECISIONS.includes(name) || name.startsWith("__")) return;
  const value = [...attribute.integers, ...attribute.floats, ...attribute.strings].join(", ") || "0";
  if (!defaults || !Object.hasOwn(defaults, name)) refuse(`its attribute '${name}' is not supported`);
  if (value !== String(defaults[name]))
    refuse(`its attribute '${name}' is supported only as ${defaults[name]}, not ${value}`);
}

export function checkUnreadInput(operator: string, position: number): void {
  if (!LEEWAYS[operator]?.harmless?.includes(position)) refuse(`its input ${position} is not supported`);
}
