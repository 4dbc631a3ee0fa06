import { testCanonicalText, testRewrites } from "../../testing/tensors.ts";

// A dynamic size is 3 when these run, and an index that is the second parameter is 2.

const yields = (value: string, rank = 1) =>
  `{ ^b(${["%x: index", "%y: index"].slice(0, rank)}): tensor.yield ${value} : i8 }`;
const zero = "%z = arith.constant 0 : i8;";

testRewrites("canonicalize", [
  [
    "casts merge",
    "%t: T<3xi8>",
    "%a = tensor.cast %t : T<3xi8> to T<*xi8>; %r = tensor.cast %a : T<*xi8> to T<?xi8>",
    "cast",
  ],
  [
    "a cast that asserts a size stays",
    "%t: T<?xi8>",
    "%a = tensor.cast %t : T<?xi8> to T<3xi8>; %r = tensor.cast %a : T<3xi8> to T<?xi8>",
    "cast cast",
  ],
  [
    "bitcasts cancel",
    "%t: T<2xi8>",
    "%a = tensor.bitcast %t : T<2xi8> to T<2xui8>; %r = tensor.bitcast %a : T<2xui8> to T<2xi8>",
    "",
  ],
  [
    "a destination absorbs its cast",
    "%t: T<3xi8>, %i: index, %v: i8",
    "%a = tensor.cast %t : T<3xi8> to T<?xi8>; %r = tensor.insert %v into %a[%i] : T<?xi8>",
    "insert cast",
  ],
  [
    "a size is read through a destination and a cast",
    "%t: T<?xi8>, %i: index, %v: i8",
    "%a = tensor.insert %v into %t[%i] : T<?xi8>; %b = tensor.cast %a : T<?xi8> to T<*xi8>; %r = tensor.dim %b, %c0 : T<*xi8> => index",
    "",
  ],
  [
    "a reshape's size is in its shape operand",
    "%t: T<2xi8>, %s: T<1xi32>",
    "%a = tensor.reshape %t(%s) : (T<2xi8>, T<1xi32>) -> T<?xi8>; %r = tensor.dim %a, %c0 : T<?xi8> => index",
    "extract index_cast",
  ],
  [
    "an empty tensor's size is its operand",
    "%t: i8, %n: index",
    "%a = tensor.empty(%n) : T<4x?xi8>; %r = tensor.dim %a, %c1 : T<4x?xi8> => index",
    "",
  ],
  [
    "an empty tensor absorbs a cast",
    "%t: i8, %n: index",
    "%a = tensor.empty(%n) : T<?xi8>; %r = tensor.cast %a : T<?xi8> to T<2xi8>",
    "empty",
  ],
  ["constant sizes become static", "%v: i8", `%r = tensor.generate %c2 ${yields("%v")} : T<?xi8>`, "generate cast"],
  [
    "an element of a generated tensor is computed",
    "%v: i8, %i: index",
    `%a = tensor.generate ${yields("%v")} : T<4xi8>; %r = tensor.extract %a[%i] : T<4xi8> => i8`,
    "",
  ],
  [
    "an element is read before its casts",
    "%t: T<3xi8>, %i: index",
    "%a = arith.index_cast %t : T<3xi8> to T<3xindex>; %b = tensor.cast %a : T<3xindex> to T<?xindex>; %r = tensor.extract %b[%i] : T<?xindex> => index",
    "extract index_cast",
  ],
  [
    "a slice of a cast is a slice",
    "%t: T<5xi8>, %n: index",
    "%a = tensor.cast %t : T<5xi8> to T<?xi8>; %b = tensor.extract_slice %a[1] [%n] [2] : T<?xi8> to T<?xi8>; %r = tensor.cast %b : T<?xi8> to T<2xi8>",
    "extract_slice",
  ],
  [
    "a static size keeps the same dimensions dropped",
    "%t: T<2x4x2xi8>",
    "%r = tensor.extract_slice %t[1, 0, 1] [1, %c3, 1] [1, 1, 1] : T<2x4x2xi8> to T<1x?xi8>",
    "extract_slice cast",
  ],
  [
    "so does an insertion's",
    "%t: T<1x?xi8>, %d: T<2x4x2xi8>",
    "%r = tensor.insert_slice %t into %d[1, 0, 1] [1, %c3, 1] [1, 1, 1] : T<1x?xi8> into T<2x4x2xi8>",
    "cast insert_slice",
  ],
  [
    "an insertion absorbs casts",
    "%t: T<2xi8>, %n: index, %d: T<4xi8>",
    "%a = tensor.cast %t : T<2xi8> to T<?xi8>; %b = tensor.cast %d : T<4xi8> to T<?xi8>; %r = tensor.insert_slice %a into %b[1] [%n] [1] : T<?xi8> into T<?xi8>",
    "insert_slice cast",
  ],
  [
    "an overwritten insertion goes",
    "%s: T<2xi8>, %t: T<2xi8>, %d: T<4xi8>",
    "%a = tensor.insert_slice %s into %d[1] [2] [1] : T<2xi8> into T<4xi8>; %r = tensor.insert_slice %t into %a[1] [2] [1] : T<2xi8> into T<4xi8>",
    "insert_slice",
  ],
  [
    "a reversing slice is no identity",
    "%t: T<3xi8>",
    "%r = tensor.extract_slice %t[2] [3] [-1] : T<3xi8> to T<3xi8>",
    "extract_slice",
  ],
  [
    "expansions merge",
    "%t: T<8xi8>",
    "%a = tensor.expand_shape %t [[0, 1]] output_shape [2, 4] : T<8xi8> into T<2x4xi8>; %r = tensor.expand_shape %a [[0], [1, 2]] output_shape [2, 2, 2] : T<2x4xi8> into T<2x2x2xi8>",
    "expand_shape",
  ],
  [
    "collapses merge",
    "%t: T<1x1x1xi8>",
    "%a = tensor.collapse_shape %t [[0], [1, 2]] : T<1x1x1xi8> into T<1x1xi8>; %r = tensor.collapse_shape %a [] : T<1x1xi8> into T<i8>",
    "collapse_shape",
  ],
  [
    "a collapse and an expansion merge",
    "%t: T<?x2x4xi8>",
    "%a = tensor.collapse_shape %t [[0, 1, 2]] : T<?x2x4xi8> into T<?xi8>; %r = tensor.expand_shape %a [[0, 1]] output_shape [%c6, 4] : T<?xi8> into T<?x4xi8>",
    "collapse_shape",
  ],
  [
    "two dynamic sizes may be split another way",
    "%t: T<?x?xi8>",
    "%a = tensor.collapse_shape %t [[0, 1]] : T<?x?xi8> into T<?xi8>; %r = tensor.expand_shape %a [[0, 1]] output_shape [%c9, %c1] : T<?xi8> into T<?x?xi8>",
    "collapse_shape expand_shape",
  ],
  [
    "so may one beside a zero",
    "%t: T<?x0xi8>",
    "%a = tensor.collapse_shape %t [[0, 1]] : T<?x0xi8> into T<?xi8>; %r = tensor.expand_shape %a [[0, 1]] output_shape [%c9, 0] : T<?xi8> into T<?x0xi8>",
    "collapse_shape expand_shape",
  ],
  [
    "an expansion and a collapse merge",
    "%t: T<?xi8>",
    "%n = tensor.dim %t, %c0 : T<?xi8>; %a = tensor.expand_shape %t [[0, 1, 2]] output_shape [1, %n, %c1] : T<?xi8> into T<1x?x?xi8>; %r = tensor.collapse_shape %a [[0], [1, 2]] : T<1x?x?xi8> into T<1x?xi8>",
    "expand_shape",
  ],
  [
    "an expansion of a cast becomes static",
    "%t: T<6xi8>",
    "%a = tensor.cast %t : T<6xi8> to T<?xi8>; %r = tensor.expand_shape %a [[0, 1]] output_shape [%c2, 3] : T<?xi8> into T<?x3xi8>",
    "expand_shape cast",
  ],
  [
    "a collapse of a cast becomes static",
    "%t: T<2x3xi8>",
    "%a = tensor.cast %t : T<2x3xi8> to T<?x3xi8>; %r = tensor.collapse_shape %a [[0, 1]] : T<?x3xi8> into T<?xi8>",
    "collapse_shape cast",
  ],
  [
    "a splat absorbs a collapse",
    "%v: i8",
    "%a = tensor.splat %v : T<2x3xi8>; %r = tensor.collapse_shape %a [[0, 1]] : T<2x3xi8> into T<6xi8>",
    "splat",
  ],
  [
    "listed elements absorb a collapse",
    "%v: i8, %w: i8",
    "%a = tensor.from_elements %v, %w : T<2x1xi8>; %r = tensor.collapse_shape %a [[0, 1]] : T<2x1xi8> into T<2xi8>",
    "from_elements",
  ],
  [
    "reshapes merge",
    "%t: T<2xi8>, %s: T<1xi32>",
    "%p = tensor.from_elements %c1, %c2 : T<2xindex>; %a = tensor.reshape %t(%p) : (T<2xi8>, T<2xindex>) -> T<?x?xi8>; %r = tensor.reshape %a(%s) : (T<?x?xi8>, T<1xi32>) -> T<2xi8>",
    "",
  ],
  [
    "a concatenation shares its sizes",
    "%s: T<1x3xi8>, %t: T<2x?xi8>",
    "%r = tensor.concat dim(0) %s, %t : (T<1x3xi8>, T<2x?xi8>) -> T<?x?xi8>",
    "cast concat cast",
  ],
  ["a concatenation of one is a cast", "%t: T<?xi8>", "%r = tensor.concat dim(0) %t : (T<?xi8>) -> T<3xi8>", "cast"],
  [
    "padding by nothing is a cast",
    "%t: T<3xi8>, %v: i8",
    `%r = tensor.pad %t low[0] high[%c0] ${yields("%v")} : T<3xi8> to T<?xi8>`,
    "cast",
  ],
  [
    "a pad that shifts stays",
    "%t: T<3xi8>, %v: i8",
    `%r = tensor.pad %t low[1] high[-1] ${yields("%v")} : T<3xi8> to T<3xi8>`,
    "pad",
  ],
  [
    "so does one that shifts by operands",
    "%t: T<3xi8>, %v: i8",
    `%r = tensor.pad %t low[%c1] high[%cm1] ${yields("%v")} : T<3xi8> to T<3xi8>`,
    "pad",
  ],
  [
    "a pad absorbs casts",
    "%t: T<3xi8>, %n: index, %v: i8",
    `%a = tensor.cast %t : T<3xi8> to T<?xi8>; %b = tensor.pad %a low[%n] high[0] ${yields("%v")} : T<?xi8> to T<?xi8>; %r = tensor.cast %b : T<?xi8> to T<5xi8>`,
    "pad",
  ],
  [
    "constant padding becomes static",
    "%t: T<3xi8>, %v: i8",
    `%r = tensor.pad %t low[%c2] high[0] ${yields("%v")} : T<3xi8> to T<?xi8>`,
    "pad cast",
  ],
  [
    "pads merge",
    "%t: T<3xi8>, %v: i8",
    `%a = tensor.pad %t low[1] high[0] ${yields("%v")} : T<3xi8> to T<4xi8>; %r = tensor.pad %a low[1] high[2] ${yields("%v")} : T<4xi8> to T<7xi8>`,
    "pad",
  ],
  [
    "a crop does not merge with a pad",
    "%t: T<3xi8>, %v: i8",
    `%a = tensor.pad %t low[-1] high[0] ${yields("%v")} : T<3xi8> to T<2xi8>; %r = tensor.pad %a low[1] high[0] ${yields("%v")} : T<2xi8> to T<3xi8>`,
    "pad pad",
  ],
  [
    "nor does a pad that may crop",
    "%t: T<3xi8>, %n: index, %v: i8",
    `%m = arith.subi %c1, %n : index; %a = tensor.pad %t low[%m] high[0] ${yields("%v")} : T<3xi8> to T<?xi8>; %r = tensor.pad %a low[1] high[0] ${yields("%v")} : T<?xi8> to T<?xi8>`,
    "subi pad pad",
  ],
  [
    "a pad that may shift stays",
    "%t: T<3xi8>, %n: index, %v: i8",
    `%m = arith.subi %c0, %n : index; %r = tensor.pad %t low[%n] high[%m] ${yields("%v")} : T<3xi8> to T<3xi8>`,
    "subi pad",
  ],
  [
    "pads of different dimensions merge",
    "%t: T<6x6xi8>, %n: index",
    `${zero} %a = tensor.extract_slice %t[1, 0] [%n, 6] [1, 1] : T<6x6xi8> to T<?x6xi8>; %b = tensor.pad %a low[0, 0] high[%n, 0] ${yields("%z", 2)} : T<?x6xi8> to T<4x6xi8>; %d = tensor.extract_slice %b[0, 3] [4, %n] [1, 1] : T<4x6xi8> to T<4x?xi8>; %r = tensor.pad %d low[0, 0] high[0, %n] ${yields("%z", 2)} : T<4x?xi8> to T<4x4xi8>`,
    "extract_slice pad",
  ],
]);

testCanonicalText([
  ["a negative size stays dynamic", "", "%r = tensor.empty(%cm1, %c2) : T<?x?xi8>", /empty\(%c-1\) : tensor<\?x2xi8>/],
  [
    "a slice that overruns stays dynamic",
    "%t: T<2xi8>",
    "%r = tensor.extract_slice %t[0] [%c5] [1] : T<2xi8> to T<?xi8>",
    /\[%c5\]/,
  ],
  [
    "a cast does not make a slice overrun",
    "%t: T<2xi8>, %n: index",
    "%a = tensor.extract_slice %t[0] [%n] [1] : T<2xi8> to T<?xi8>; %r = tensor.cast %a : T<?xi8> to T<5xi8>",
    /tensor.cast/,
  ],
  [
    "an expansion that cannot fit stays dynamic",
    "%t: T<6xi8>",
    "%a = tensor.cast %t : T<6xi8> to T<?xi8>; %r = tensor.expand_shape %a [[0, 1]] output_shape [%c5, 3] : T<?xi8> into T<?x3xi8>",
    /\[%c5, 3\]/,
  ],
  [
    "a scalar tensor is not asked for a size",
    "%t: T<i8>",
    "%a = tensor.cast %t : T<i8> to T<*xi8>; %r = tensor.dim %a, %c0 : T<*xi8> => index",
    /dim %cast/,
  ],
  [
    "poison is not read as an element",
    "",
    "%p = ub.poison : index; %r = tensor.from_elements %c1, %p : T<2xindex>",
    /from_elements %c1, %0/,
  ],
  ["poison is not read as a splat", "", "%p = ub.poison : i8; %r = tensor.splat %p : T<2xi8>", /tensor.splat/],
  [
    "an element past the end is not read",
    "",
    "%a = arith.constant dense<[[1, 2], [3, 4]]> : T<2x2xi8>; %r = tensor.extract %a[%c0, %c2] : T<2x2xi8> => i8",
    /tensor.extract/,
  ],
  [
    "a sparse constant has zeros elsewhere",
    "",
    "%a = arith.constant sparse<[[2]], [7]> : T<4xi8>; %r = tensor.extract %a[%c1] : T<4xi8> => i8",
    /return %c0_i8/,
  ],
  [
    "complex constants are gathered again",
    "",
    "%a = arith.constant dense<[(5, 6), (7, 8)]> : T<2xcomplex<i8>>; %e = tensor.extract %a[%c1] : T<2xcomplex<i8>>; %r = tensor.from_elements %e : T<1xcomplex<i8>>",
    /dense<\(7,8\)>/,
  ],
  [
    "a load is not moved past a store",
    "%m: memref<i8>, %v: i8",
    "%a = tensor.generate { ^b(%x: index): %e = memref.load %m[] : memref<i8>; tensor.yield %e : i8 } : T<2xi8>; memref.store %v, %m[] : memref<i8>; %r = tensor.extract %a[%c0] : T<2xi8> => i8",
    /tensor.extract/,
  ],
  [
    "sizes that contradict each other stay behind casts",
    "%s: T<2xi8>, %t: T<5xi8>",
    "%a = tensor.cast %s : T<2xi8> to T<?xi8>; %b = tensor.cast %t : T<5xi8> to T<?xi8>; %r = linalg.copy ins(%a : T<?xi8>) outs(%b : T<?xi8>) -> T<?xi8>",
    /tensor.cast/,
  ],
]);
