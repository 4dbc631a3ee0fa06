// Says whether a mutation changes a result, with what `equiv` is not told: the loops' extents and their tile sizes.

const INPUTS = 12;
const MAX_STEPS = 50_000_000;

function numberFor(element, random, attempt) {
  if (element.format) {
    const odd = attempt % 4 === 3 && random.chance(0.02);
    return odd ? random.pick([Number.NaN, Infinity, -0]) : random.int(-64, 64) / 16;
  }
  return BigInt.asIntN(element.width, attempt % 2 === 0 ? random.bits(element.width) : BigInt(random.int(-9, 9)));
}

/** Whether `text` differs from the unmutated program on some input. They have one signature, so nothing is bridged. */
export function changesAResult(library, { text: original, shapes, sizes, extents }, text, random) {
  const [before, after] = [original, text].map((each) => library.parse(each));
  const types = before.regions[0].body.ops[0].regions[0].body.arguments.map(({ type }) => type);
  for (let attempt = 0; attempt < (extents ? INPUTS / 3 : INPUTS); attempt++) {
    const loops =
      extents ??
      sizes.map((tile) =>
        attempt === INPUTS - 1 ? 2 * tile + 3 : random.int(1, random.pick([3, tile + 1, 3 * tile + 1])),
      );
    const args = types.map((type, i) => {
      const shape = shapes(...loops)[i] ?? type.shape;
      const data = library.ShapedData.generate(shape, () => numberFor(type.element, random, attempt));
      return type instanceof library.MemRefType ? library.MemRefData.holding(data) : data;
    });
    const [verdict] = library.compareModules(before, after, { inputs: [args], maxSteps: MAX_STEPS, tolerance: 0 });
    if (verdict.outcome !== "counterexample") continue;
    // Once tensors are buffers, what is left in the arguments is no result.
    const isScratch =
      /^%arg\d+ afterwards/.test(verdict.difference.subject) &&
      !verdict.difference.subject.includes(`%arg${types.length - 1}`);
    if (!isScratch) return true;
  }
  return false;
}
