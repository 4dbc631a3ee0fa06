import { FLOAT16, FLOAT32, INT32, signed, unsigned } from "../../../builder/element-types.ts";
import type { Operand, ScalarExpr } from "../../../builder/scalar.ts";
import type { TensorExpr, TensorProgram } from "../../../builder/tensor.ts";
import { reshape } from "../../../builder/views.ts";
import * as arith from "../../../dialects/arith/ops.ts";
import * as math from "../../../dialects/math/ops.ts";
import type { Node } from "../node.ts";

/** The bytes of one block. Offsets count bytes, and integers come out as int32. */
class Block {
  constructor(
    private readonly blocks: TensorExpr,
    private readonly index: ScalarExpr,
  ) {}

  byte(offset: Operand): ScalarExpr {
    return this.blocks.at([this.index, offset]).to(INT32);
  }

  signedByte(offset: Operand): ScalarExpr {
    return this.byte(offset).to(signed(8)).to(INT32);
  }

  private pair(offset: number): ScalarExpr {
    return this.byte(offset + 1)
      .mul(256)
      .add(this.byte(offset));
  }

  half(offset: number): ScalarExpr {
    return this.pair(offset).to(unsigned(16)).reinterpreted(FLOAT16).to(FLOAT32);
  }

  single(offset: number): ScalarExpr {
    return this.pair(offset + 2)
      .apply(arith.ShLI, 16)
      .or(this.pair(offset))
      .reinterpreted(FLOAT32);
  }

  /** Field `k` of `bits` bits. Each run of `run` bytes holds that many fields in its lowest bits, then the next as many. */
  field(offset: number, run: number, bits: number, k: ScalarExpr): ScalarExpr {
    const perByte = 8 / bits;
    const byte = this.byte(
      k
        .div(run * perByte)
        .mul(run)
        .add(k.rem(run))
        .add(offset),
    );
    return byte.apply(arith.ShRUI, k.div(run).rem(perByte).mul(bits).to(INT32)).and(2 ** bits - 1);
  }

  lookUp(table: readonly number[], code: ScalarExpr): ScalarExpr {
    const { program } = this.blocks;
    return program.pick(
      table.map((value) => program.number(value, FLOAT32)),
      code,
    );
  }
}

interface Format {
  readonly elements: number;
  readonly bytes: number;
  element(block: Block, k: ScalarExpr): ScalarExpr;
}

const format = (elements: number, bytes: number, element: Format["element"]): Format => ({ elements, bytes, element });
const times = (scale: ScalarExpr, ...factors: ScalarExpr[]): ScalarExpr =>
  factors.reduce((product, factor) => product.mul(factor.to(FLOAT32)), scale);
const joined = (low: ScalarExpr, high: ScalarExpr, lowBits = 4): ScalarExpr => high.mul(2 ** lowBits).add(low);

/** Q4_K and Q5_K: eight parts, each with a scale and a minimum of six bits. */
function withSixBitScales(block: Block, k: ScalarExpr, level: ScalarExpr): ScalarExpr {
  const part = k.div(32);
  const [scale, minimum] = [0, 1].map((which) => {
    const shared = block.byte(part.rem(4).add(4 + 4 * which));
    const rest = block.field(12, 4, 4, part.rem(4).add(4 * which));
    return part.lt(4).select(shared.and(63), joined(rest, shared.div(64)));
  });
  return times(block.half(0), scale, level).sub(times(block.half(2), minimum));
}

/** TQ1_0: a byte is a fraction of 256, whose digits in base 3 lie a run apart. */
function ternary(block: Block, k: ScalarExpr): ScalarExpr {
  const byRun = (...[first, second, third]: number[]): ScalarExpr =>
    k.lt(160).select(first, k.lt(240).select(second, third));
  const within = k.sub(byRun(0, 160, 240));
  const run = byRun(32, 16, 4);
  const power = block.lookUp([1, 3, 9, 27, 81], within.div(run)).to(INT32);
  const fraction = block
    .byte(byRun(0, 32, 48).add(within.rem(run)))
    .mul(power)
    .and(255);
  return times(block.half(52), fraction.mul(3).div(256).sub(1));
}

/** An unsigned float with four bits of exponent and three of fraction. Its NaN stands for 0. */
function smallScale(byte: ScalarExpr): ScalarExpr {
  const exponent = byte.div(8).and(15);
  const significand = byte.and(7).add(exponent.min(1).mul(8));
  return byte.eq(127).select(0, times(exponent.max(1).sub(10).to(FLOAT32).math(math.Exp2), significand));
}

const NON_LINEAR = [-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113];
const FP4 = [0, 0.5, 1, 1.5, 2, 3, 4, 6, 0, -0.5, -1, -1.5, -2, -3, -4, -6];

// biome-ignore format: one format a line
const FORMATS: Readonly<Record<string, Format>> = {
  "gguf:q1_0": format(128, 18, (b, k) => times(b.half(0), b.field(2, 1, 1, k).mul(2).sub(1))),
  "gguf:q2_0": format(64, 18, (b, k) => times(b.half(0), b.field(2, 1, 2, k).sub(1))),
  "gguf:q4_0": format(32, 18, (b, k) => times(b.half(0), b.field(2, 16, 4, k).sub(8))),
  "gguf:q4_1": format(32, 20, (b, k) => times(b.half(0), b.field(4, 16, 4, k)).add(b.half(2))),
  "gguf:q5_0": format(32, 22, (b, k) => times(b.half(0), joined(b.field(6, 16, 4, k), b.field(2, 1, 1, k)).sub(16))),
  "gguf:q5_1": format(32, 24, (b, k) => times(b.half(0), joined(b.field(8, 16, 4, k), b.field(4, 1, 1, k))).add(b.half(2))),
  "gguf:q8_0": format(32, 34, (b, k) => times(b.half(0), b.signedByte(k.add(2)))),
  "gguf:q8_1": format(32, 36, (b, k) => times(b.half(0), b.signedByte(k.add(4)))),
  "gguf:q2_k": format(256, 84, (b, k) => {
    const scales = b.byte(k.div(16));
    return times(b.half(80), scales.and(15), b.field(16, 32, 2, k)).sub(times(b.half(82), scales.div(16)));
  }),
  "gguf:q3_k": format(256, 110, (b, k) => {
    const scale = joined(b.field(96, 8, 4, k.div(16)), b.field(104, 4, 2, k.div(16))).sub(32);
    return times(b.half(108), scale, joined(b.field(32, 32, 2, k), b.field(0, 32, 1, k), 2).sub(4));
  }),
  "gguf:q4_k": format(256, 144, (b, k) => withSixBitScales(b, k, b.field(16, 32, 4, k))),
  "gguf:q5_k": format(256, 176, (b, k) => withSixBitScales(b, k, joined(b.field(48, 32, 4, k), b.field(16, 32, 1, k)))),
  "gguf:q6_k": format(256, 210, (b, k) => {
    const level = joined(b.field(0, 64, 4, k), b.field(128, 32, 2, k)).sub(32);
    return times(b.half(208), b.signedByte(k.div(16).add(192)), level);
  }),
  "gguf:q8_k": format(256, 292, (b, k) => times(b.single(0), b.signedByte(k.add(4)))),
  "gguf:iq4_nl": format(32, 18, (b, k) => times(b.half(0), b.lookUp(NON_LINEAR, b.field(2, 16, 4, k)))),
  "gguf:iq4_xs": format(256, 136, (b, k) => {
    const scale = joined(b.field(4, 1, 4, k.div(32)), b.field(2, 1, 2, k.div(32))).sub(32);
    return times(b.half(0), scale, b.lookUp(NON_LINEAR, b.field(8, 16, 4, k)));
  }),
  "gguf:tq1_0": format(256, 54, ternary),
  "gguf:tq2_0": format(256, 66, (b, k) => times(b.half(64), b.field(0, 32, 2, k).sub(1))),
  "gguf:mxfp4": format(32, 17, (b, k) => {
    const halfScale = b.byte(0).sub(128).to(FLOAT32).math(math.Exp2);
    return times(halfScale, b.lookUp(FP4, b.field(1, 16, 4, k)).mul(2));
  }),
  "gguf:nvfp4": format(64, 36, (b, k) => times(smallScale(b.byte(k.div(16))), b.lookUp(FP4, b.field(4, 8, 4, k)))),
};

/** Weights in the block formats of GGUF files, but for those that need a large codebook. */
export function dequantizePacked(node: Node, g: TensorProgram): TensorExpr {
  const { elements, bytes, element } = node.entry("format", FORMATS);
  const shape = node.ints("shape");
  const type = node.elementType("output_dtype", FLOAT32);
  const count = g.product(shape).div(elements);
  const blocks = reshape(node.input(), [count, bytes]);
  return reshape(
    g.compute([count, elements], ([i, k]) => element(new Block(blocks, i), k).to(type)),
    shape,
  );
}
