export { ConstShape, ConstSize, ConstWitness, constShape } from "./constant-ops.ts";
export { Assuming, AssumingAll, AssumingYield, CstrBroadcastable, CstrEq, CstrRequire } from "./constraint-ops.ts";
export * from "./function-ops.ts";
export {
  Any,
  Broadcast,
  Concat,
  DebugPrint,
  FromExtents,
  FromExtentTensor,
  IsBroadcastable,
  Max,
  Meet,
  Min,
  ShapeEq,
  ShapeOf,
  SplitAt,
  ToExtentTensor,
  ValueAsShape,
  ValueOf,
  With,
} from "./shape-ops.ts";
export { Add, Dim, Div, GetExtent, IndexToSize, Mul, NumElements, Rank, SizeToIndex } from "./size-ops.ts";
export { extentTensorType, shapeType, sizeType, valueShapeType, witnessType } from "./types.ts";
