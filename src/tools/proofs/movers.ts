import { anyType } from "../../ir/constraints.ts";
import type { Operation } from "../../ir/operation.ts";
import { elementOf, isNumberType } from "../../ir/types.ts";

// An op's `evaluate` is written for known numbers. It is right for unknown ones too if it never looks at the elements
// that it moves, which cannot be told from outside. So this lists the ops that are known not to.

const MOVERS = {
  affine: "for if load store vector_load vector_store prefetch",
  bufferization: "alloc_tensor clone dealloc dealloc_tensor materialize_in_destination to_buffer to_tensor",
  cf: "br cond_br switch",
  flow: "tensor.tie_shape",
  func: "call call_indirect",
  hal: "tensor.import tensor.export tensor.barrier buffer_view.dim",
  llvm: "br cond_br select",
  linalg: "pack unpack",
  memref: `alloca_scope assume_alignment cast collapse_shape copy dealloc dim distinct_objects expand_shape
    extract_strided_metadata load memory_space_cast prefetch rank realloc reinterpret_cast store subview transpose`,
  scf: "execute_region for forall forall.in_parallel if index_switch parallel reduce while",
  tensor: `cast collapse_shape concat dim expand_shape extract extract_slice from_elements gather generate insert
    insert_slice pad rank reshape scatter splat`,
  util: "call optimization_barrier",
  vector: `broadcast compressstore deinterleave expandload extract extract_strided_slice from_elements gather insert
    insert_strided_slice interleave load mask maskedload maskedstore multi_reduction outerproduct reduction scan scatter
    shape_cast shuffle store to_elements transfer_read transfer_write transpose`,
};

const NAMES = new Set(
  Object.entries(MOVERS).flatMap(([dialect, names]) => names.split(/\s+/).map((name) => `${dialect}.${name}`)),
);

/** Shaped operands whose elements a mover does look at. */
const STEERING_GROUPS = ["mask", "indices", "shape"];

export function movesElements(op: Operation): boolean {
  if (op.name === "vector.contract") return elementOf(op.operand(0).type) === elementOf(op.result.type);
  if (op.name === "affine.parallel") return op.results.length === 0;
  const passesOn = op.has("returnLike") && !op.def.spec.evaluate;
  return passesOn || NAMES.has(op.name) || op.ask("structured") !== undefined;
}

/** For each operand of a mover, whether it must be known: a condition, an index, a size or a mask. */
export function steeringOperands(op: Operation): boolean[] {
  return op.def.operandGroups.list.flatMap(({ name, constraint }, group) =>
    op.def
      .operandsOf(op, group)
      .map(({ type }) => (isNumberType(type) ? constraint !== anyType : STEERING_GROUPS.includes(name))),
  );
}

/** Ops to which all positions below 0 are alike, and so are all beyond their largest dimension. */
export const TAKES_POSITIONS = /^(tensor\.(extract|insert)|memref\.(load|store)|vector\.(extract|insert|create_mask))$/;
