import { testRewrites } from "../testing/tensors.ts";

const sizeOf = (type: string) => `; %r = tensor.dim %a, %c0 : ${type} => index`;

testRewrites("resolve-shaped-type-result-dims", [
  [
    "the size of a concatenation",
    "%t: T<?xi8>, %u: T<4xi8>",
    `%a = tensor.concat dim(0) %t, %u : (T<?xi8>, T<4xi8>) -> T<?xi8>${sizeOf("T<?xi8>")}`,
    "apply",
  ],
  [
    "the size of a pad",
    "%t: T<?xi8>, %n: index, %v: i8",
    `%a = tensor.pad %t low[%n] high[1] { ^b(%i: index): tensor.yield %v : i8 } : T<?xi8> to T<?xi8>${sizeOf("T<?xi8>")}`,
    "apply",
  ],
  [
    "the size of a collapse",
    "%t: T<?x4x?xi8>",
    `%a = tensor.collapse_shape %t [[0, 1, 2]] : T<?x4x?xi8> into T<?xi8>${sizeOf("T<?xi8>")}`,
    "apply",
  ],
  [
    "the size of a reduced slice",
    "%t: T<2x4xi8>, %n: index",
    `%a = tensor.extract_slice %t[0, 0] [1, %n] [1, 1] : T<2x4xi8> to T<?xi8>${sizeOf("T<?xi8>")}`,
    "",
  ],
]);

const read = (stride: number, attributes: string) =>
  `%a = tensor.extract_slice %t[1, %i, 1] [3, 1, 2] [${stride}, 1, 1] : T<6x4x4xi8> to T<3x2xi8>; %r = vector.transfer_read %a[%c1, %c0], %p ${attributes} : T<3x2xi8>, vector<2x2xi8> => vector<2x2xi8>`;
const READ = "%t: T<6x4x4xi8>, %i: index, %p: i8";
const write = (size: number) =>
  `%a = vector.transfer_write %v, %s[%c0] {in_bounds = [true]} : vector<2xi8>, T<${size}xi8>; %r = tensor.insert_slice %a into %d[1, 2] [${size}, 1] [1, 1] : T<${size}xi8> into T<4x4xi8>`;
const insertTwice = (size: number) =>
  `%a = tensor.insert_slice %t into %s[0, 0] [1, 2] [1, 1] : T<2xi8> into T<1x${size}xi8>; %r = tensor.insert_slice %a into %d[2, 1] [1, ${size}] [1, 1] : T<1x${size}xi8> into T<4x4xi8>`;

testRewrites("fold-tensor-subset-ops", [
  ["a read reaches through a slice", READ, read(1, "{in_bounds = [true, true]}"), "transfer_read"],
  ["but not through strides", READ, read(2, "{in_bounds = [true, true]}"), "extract_slice transfer_read"],
  [
    "a write that covers a slice reaches through it",
    "%v: vector<2xi8>, %s: T<2xi8>, %d: T<4x4xi8>",
    write(2),
    "transfer_write",
  ],
  ["a partial write does not", "%v: vector<2xi8>, %s: T<3xi8>, %d: T<4x4xi8>", write(3), "transfer_write insert_slice"],
  [
    "an insertion that covers a slice reaches through it",
    "%t: T<2xi8>, %s: T<1x2xi8>, %d: T<4x4xi8>",
    insertTwice(2),
    "insert_slice",
  ],
  [
    "a partial insertion does not",
    "%t: T<2xi8>, %s: T<1x3xi8>, %d: T<4x4xi8>",
    insertTwice(3),
    "insert_slice insert_slice",
  ],
]);
