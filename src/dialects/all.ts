import { dialect as affine } from "./affine/index.ts";
import { dialect as arith } from "./arith/index.ts";
import { dialect as bufferization } from "./bufferization/index.ts";
import { dialect as builtin } from "./builtin/index.ts";
import { dialect as cf } from "./cf/index.ts";
import { dialect as check } from "./check/index.ts";
import { dialect as flow } from "./flow/index.ts";
import { dialect as func } from "./func/index.ts";
import { dialect as index } from "./index/index.ts";
import type { Dialect } from "./kit.ts";
import { dialect as linalg } from "./linalg/index.ts";
import { dialect as math } from "./math/index.ts";
import { dialect as memref } from "./memref/index.ts";
import { dialect as mlProgram } from "./ml_program/index.ts";
import { dialect as scf } from "./scf/index.ts";
import { dialect as shape } from "./shape/index.ts";
import { dialect as stream } from "./stream/index.ts";
import { dialect as tensor } from "./tensor/index.ts";
import { dialect as tessera } from "./tessera/index.ts";
import { dialect as tmTensor } from "./tm_tensor/index.ts";
import { dialect as ub } from "./ub/index.ts";
import { dialect as util } from "./util/index.ts";
import { dialect as vector } from "./vector/index.ts";

/** Every built-in dialect. To load only those that an input needs, see `lazy.ts`. */
export const allDialects: readonly Dialect[] = [
  affine,
  arith,
  bufferization,
  builtin,
  cf,
  check,
  flow,
  func,
  index,
  linalg,
  math,
  memref,
  mlProgram,
  scf,
  shape,
  stream,
  tensor,
  tessera,
  tmTensor,
  ub,
  util,
  vector,
];
