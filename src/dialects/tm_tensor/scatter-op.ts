import {
  boolAttr,
  compatibleShapes,
  defaulted,
  defineOp,
  denseArrayKind,
  forEachIndex,
  i64,
  isIntegerOrIndex,
  poison,
  UndefinedBehavior,
} from "../kit.ts";
import {
  checkShape,
  INS_AND_OUTS,
  insAndOuts,
  RESULTS,
  updateOutputs,
  verifyBody,
  verifyInsAndOuts,
} from "../shared/ins-and-outs.ts";

export const Scatter = defineOp("tm_tensor.scatter", {
  summary: "Combines slices of updates into a tensor, each at the place that a row of indices gives",
  ...insAndOuts,
  attributes: { dimension_map: denseArrayKind(i64), unique_indices: defaulted(boolAttr, true) },
  regions: { region: "oneBlock" },
  format: `attr-dict \`unique_indices\` \`(\` $unique_indices \`)\` ${INS_AND_OUTS} $region ${RESULTS}`,
  verify(view) {
    const problem = verifyInsAndOuts(view, [2], 1);
    if (problem) return problem;
    const [updates, indices, { shape, element }] = [...view.inputs, ...view.outputs].map(({ type }) => type);
    const map = view.dimension_map;
    if (indices.shape.length !== 2 || !isIntegerOrIndex(indices.element))
      return "expected indices to be of rank 2 and of an integer element type";
    if (indices.shape[1] !== map.length) return "invalid number of dimension map entries";
    if (new Set(map).size !== map.length || map.some((dim) => dim < 0 || dim >= shape.length))
      return "dimension map is invalid";
    if (!compatibleShapes(updates.shape.slice(0, 1), indices.shape.slice(0, 1)))
      return "mismatch in shape of indices and update value at dim#0";
    const sliceRank = updates.shape.length - 1;
    if (sliceRank > shape.length) return "update value rank exceeds the rank of the original value";
    if (shape.slice(0, shape.length - sliceRank).some((_, dim) => !map.includes(dim)))
      return "index depth and update value does not cover rank of original value";
    return verifyBody(view.region, [updates.element, element], element);
  },
  evaluate: (args, { dimension_map, region }, machine) =>
    updateOutputs(args, ([updates, indices], [original]) => {
      checkShape(indices.shape, [updates.shape[0], dimension_map.length]);
      const leading = original.shape.slice(updates.shape.length - 1).map(() => 0);
      forEachIndex(updates.shape, ([row, ...within], position) => {
        const place = [...leading, ...within];
        for (const [i, dim] of dimension_map.entries()) {
          const start = indices.at([row, i]);
          if (start === poison) throw new UndefinedBehavior("an index is poison");
          place[dim] += Number(start);
        }
        original.store(place, machine.run(region, [updates.elements[position], original.load(place)])[0]);
      });
    }),
});
