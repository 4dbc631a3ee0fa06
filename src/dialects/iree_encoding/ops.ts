// An encoding asks IREE for a layout in memory. It changes no element.
import { withDims } from "../flow/sizes.ts";
import {
  defineOp,
  haveCompatibleShapes,
  index,
  rankedTensor,
  type ShapedData,
  type Verdict,
  variadic,
} from "../kit.ts";
import type { Ranked } from "../tensor/types.ts";
import { verifyDims } from "../util/tied-results.ts";

function verifySameTensor({ source, result }: { source: Ranked; result: Ranked }): Verdict {
  const isSame = source.type.element === result.type.element && haveCompatibleShapes(source.type, result.type);
  return !isSame && "can change only the encoding of a tensor";
}

const recoding = {
  results: { result: rankedTensor },
  traits: ["noMemoryEffect"],
  evaluate: ({ source }: { source: ShapedData }): ShapedData => source,
} as const;
const SOURCE = "$source (`encoding_dims` `{` $encoding_dims^ `}`)? attr-dict `:` type($source) `->`";

export const SetEncoding = defineOp("iree_encoding.set_encoding", {
  summary: "A tensor, with an encoding",
  operands: { source: rankedTensor, encoding_dims: variadic(index) },
  ...recoding,
  format: `${SOURCE} type($result)`,
  verify: verifySameTensor,
});

export const UnsetEncoding = defineOp("iree_encoding.unset_encoding", {
  summary: "A tensor, without its encoding",
  operands: { source: rankedTensor, result_dims: variadic(index), encoding_dims: variadic(index) },
  ...recoding,
  format: `${SOURCE} ${withDims("result")}`,
  verify: (view) => verifySameTensor(view) || verifyDims([view.result], view.result_dims),
});
