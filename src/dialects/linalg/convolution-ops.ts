import {
  type AffineMap,
  type AnyView,
  type AttributeKind,
  attributeKind,
  type Builder,
  DenseElementsAttr,
  i64,
  type OpDef,
  type Operation,
  optionalAttr,
  plainError,
  range,
  sameItems,
  TensorType,
  type Value,
  type Verdict,
} from "../kit.ts";
import { indexingMapsAttr } from "./attributes.ts";
import { multiplyAccumulate } from "./contraction-ops.ts";
import { MEMOIZED_MAPS, type NamedSlots, type NamedSpec, namedOp } from "./named.ts";
import { mapsOf, type Window } from "./notation.ts";
import { binary, convert } from "./scalar-functions.ts";

type PerAxis = AttributeKind<readonly number[] | undefined, "optional">;
type WindowAttributes = { strides: PerAxis; dilations: PerAxis };
type WindowedOp = OpDef<NamedSlots<WindowAttributes>>;

/** A number for each spatial axis. */
function perAxisAttr(axes: number): PerAxis {
  const kind = attributeKind<DenseElementsAttr, readonly number[]>(
    DenseElementsAttr,
    `64-bit signless int elements attribute of shape [${axes}]`,
    {
      test: ({ type }) => type.element === i64 && sameItems(type.shape, [axes]),
      read: (attribute) => range(axes).map((axis) => Number(attribute.at(axis)?.value)),
      write: (values) => DenseElementsAttr.get(TensorType.get([axes], i64), values.map(BigInt)),
    },
  );
  // An invalid op is still shown in the generic form, with its maps.
  return {
    ...optionalAttr(kind),
    read: (attribute) => (attribute && kind.test(attribute) ? kind.read(attribute) : undefined),
  };
}

/** The generic form may state the maps. They must be the ones that the op's name and window imply. */
function verifyStatedMaps(op: Operation, implied: readonly AffineMap[]): Verdict {
  const attribute = op.attribute(MEMOIZED_MAPS);
  if (!attribute) return undefined;
  const stated = indexingMapsAttr.test(attribute) ? indexingMapsAttr.read(attribute) : [];
  if (sameItems(stated, implied)) return undefined;
  if (stated[0] !== implied[0]) return plainError(op, "unexpected input index map for convolutions");
  return stated.slice(1).every((map) => map.projectedDims)
    ? plainError(op, "unexpected loop dimension for convolution op")
    : plainError(op, "expected output/filter indexing maps to be projected permutations");
}

type Body = (b: Builder, args: readonly Value[]) => Value;

function windowSpec(
  notation: string,
  summary: string,
  body: Body,
): Omit<NamedSpec<Record<never, never>>, "attributes"> {
  const maps = (window: Window & AnyView): readonly AffineMap[] => mapsOf(notation, window);
  return {
    summary: `${summary}: ${notation.split(" over ")[0]}`,
    maps,
    showsMemoizedMaps: true,
    arity: () => notation.split(",").length,
    body: (b, args) => body(b, args),
    verify: (view) => verifyStatedMaps(view.op, maps(view)),
  };
}

function windowed(mnemonic: string, notation: string, summary: string, body: Body): WindowedOp {
  const perAxis = perAxisAttr(notation.split("[").length - 1);
  return namedOp<WindowAttributes>(mnemonic, {
    ...windowSpec(notation, summary, body),
    attributes: { strides: perAxis, dilations: perAxis },
  });
}

function plainConvolution(mnemonic: string, notation: string): OpDef<NamedSlots> {
  return namedOp(mnemonic, {
    ...windowSpec(notation, "A convolution without channels", multiplyAccumulate),
    attributes: {},
  });
}

function convolution(mnemonic: string, notation: string): WindowedOp {
  const summary = notation.includes("_") ? "A convolution with zero points" : "A convolution";
  return windowed(mnemonic, notation, summary, multiplyAccumulate);
}

const POOLING_LAYOUTS = {
  nwc: "n[wx]c, x -> nwc",
  ncw: "nc[wx], x -> ncw",
  nhwc: "n[hy][wx]c, yx -> nhwc",
  nchw: "nc[hy][wx], yx -> nchw",
  ndhwc: "n[dz][hy][wx]c, zyx -> ndhwc",
};
const POOLING_FUNCTIONS = {
  sum: "add",
  max: "max_signed",
  min: "min_signed",
  max_unsigned: "max_unsigned",
  min_unsigned: "min_unsigned",
} as const;

/** The second input gives only the window's shape. */
function pooling(layout: keyof typeof POOLING_LAYOUTS, kind: keyof typeof POOLING_FUNCTIONS): WindowedOp {
  const cast = kind.endsWith("unsigned") ? "cast_unsigned" : "cast_signed";
  return windowed(
    `pooling_${layout}_${kind}`,
    POOLING_LAYOUTS[layout],
    `The ${kind} of each window`,
    (b, [value, , pooled]) => binary(b, POOLING_FUNCTIONS[kind], pooled, convert(b, value, pooled.type, cast)),
  );
}

export const Conv1D = plainConvolution("conv_1d", "[wx], x -> w");
export const Conv2D = plainConvolution("conv_2d", "[hy][wx], yx -> hw");
export const Conv3D = plainConvolution("conv_3d", "[dz][hy][wx], zyx -> dhw");
export const Conv1DNwcWcf = convolution("conv_1d_nwc_wcf", "n[wx]c, xcf -> nwf");
export const Conv1DNcwFcw = convolution("conv_1d_ncw_fcw", "nc[wx], fcx -> nfw");
export const Conv2DNhwcHwcf = convolution("conv_2d_nhwc_hwcf", "n[hy][wx]c, yxcf -> nhwf");
export const Conv2DNhwcHwcfQ = convolution("conv_2d_nhwc_hwcf_q", "n[hy][wx]c, yxcf, _, _ -> nhwf");
export const Conv2DNhwcFhwc = convolution("conv_2d_nhwc_fhwc", "n[hy][wx]c, fyxc -> nhwf");
export const Conv2DNhwcFhwcQ = convolution("conv_2d_nhwc_fhwc_q", "n[hy][wx]c, fyxc, _, _ -> nhwf");
export const Conv2DNchwFchw = convolution("conv_2d_nchw_fchw", "nc[hy][wx], fcyx -> nfhw");
export const Conv2DNchwFchwQ = convolution("conv_2d_nchw_fchw_q", "nc[hy][wx], fcyx, _, _ -> nfhw");
export const Conv2DNgchwFgchw = convolution("conv_2d_ngchw_fgchw", "ngc[hy][wx], fgcyx -> ngfhw");
export const Conv2DNgchwGfchw = convolution("conv_2d_ngchw_gfchw", "ngc[hy][wx], gfcyx -> ngfhw");
export const Conv2DNgchwGfchwQ = convolution("conv_2d_ngchw_gfchw_q", "ngc[hy][wx], gfcyx, _, _ -> ngfhw");
export const Conv2DNhwgcGfhwc = convolution("conv_2d_nhwgc_gfhwc", "n[hy][wx]gc, gfyxc -> nhwgf");
export const Conv2DNhwgcGfhwcQ = convolution("conv_2d_nhwgc_gfhwc_q", "n[hy][wx]gc, gfyxc, _, _ -> nhwgf");
export const Conv3DNdhwcDhwcf = convolution("conv_3d_ndhwc_dhwcf", "n[dz][hy][wx]c, zyxcf -> ndhwf");
export const Conv3DNdhwcDhwcfQ = convolution("conv_3d_ndhwc_dhwcf_q", "n[dz][hy][wx]c, zyxcf, _, _ -> ndhwf");
export const Conv3DNcdhwFcdhw = convolution("conv_3d_ncdhw_fcdhw", "nc[dz][hy][wx], fczyx -> nfdhw");
export const DepthwiseConv1DNwcWc = convolution("depthwise_conv_1d_nwc_wc", "n[wx]c, xc -> nwc");
export const DepthwiseConv1DNcwCw = convolution("depthwise_conv_1d_ncw_cw", "nc[wx], cx -> ncw over nwcx");
export const DepthwiseConv1DNwcWcm = convolution("depthwise_conv_1d_nwc_wcm", "n[wx]c, xcm -> nwcm");
export const DepthwiseConv2DNhwcHwc = convolution("depthwise_conv_2d_nhwc_hwc", "n[hy][wx]c, yxc -> nhwc");
export const DepthwiseConv2DNhwcHwcQ = convolution("depthwise_conv_2d_nhwc_hwc_q", "n[hy][wx]c, yxc, _, _ -> nhwc");
export const DepthwiseConv2DNchwChw = convolution("depthwise_conv_2d_nchw_chw", "nc[hy][wx], cyx -> nchw over nhwcyx");
export const DepthwiseConv2DNhwcHwcm = convolution("depthwise_conv_2d_nhwc_hwcm", "n[hy][wx]c, yxcm -> nhwcm");
export const DepthwiseConv2DNhwcHwcmQ = convolution("depthwise_conv_2d_nhwc_hwcm_q", "n[hy][wx]c, yxcm, _, _ -> nhwcm");
export const DepthwiseConv3DNdhwcDhwc = convolution(
  "depthwise_conv_3d_ndhwc_dhwc",
  "n[dz][hy][wx]c, zyxc -> ndhwc over ndhwzyxc",
);
export const DepthwiseConv3DNcdhwCdhw = convolution(
  "depthwise_conv_3d_ncdhw_cdhw",
  "nc[dz][hy][wx], czyx -> ncdhw over ndhwzyxc",
);
export const DepthwiseConv3DNdhwcDhwcm = convolution(
  "depthwise_conv_3d_ndhwc_dhwcm",
  "n[dz][hy][wx]c, zyxcm -> ndhwcm over ndhwmzyxc",
);

export const PoolingNwcSum = pooling("nwc", "sum");
export const PoolingNwcMax = pooling("nwc", "max");
export const PoolingNwcMaxUnsigned = pooling("nwc", "max_unsigned");
export const PoolingNwcMin = pooling("nwc", "min");
export const PoolingNwcMinUnsigned = pooling("nwc", "min_unsigned");
export const PoolingNcwSum = pooling("ncw", "sum");
export const PoolingNcwMax = pooling("ncw", "max");
export const PoolingNhwcSum = pooling("nhwc", "sum");
export const PoolingNhwcMax = pooling("nhwc", "max");
export const PoolingNhwcMaxUnsigned = pooling("nhwc", "max_unsigned");
export const PoolingNhwcMin = pooling("nhwc", "min");
export const PoolingNhwcMinUnsigned = pooling("nhwc", "min_unsigned");
export const PoolingNchwSum = pooling("nchw", "sum");
export const PoolingNchwMax = pooling("nchw", "max");
export const PoolingNdhwcSum = pooling("ndhwc", "sum");
export const PoolingNdhwcMax = pooling("ndhwc", "max");
export const PoolingNdhwcMin = pooling("ndhwc", "min");
