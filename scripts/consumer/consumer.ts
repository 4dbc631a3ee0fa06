// A user's program, which check-install.mjs type-checks and runs against the installed package.
import { type arith, compile, type Operation, parse, runPasses } from "tessera-mlir";
import type { nativeTarget } from "tessera-mlir/native";
import { load, type Tensor } from "tessera-mlir/runtime";

/** A declaration that does not resolve becomes `any`, which every other check would accept. */
type Typed<T> = 0 extends 1 & T ? never : true;
export const typed: [Typed<typeof arith.AddF>, Typed<ReturnType<typeof nativeTarget>>, Typed<Tensor>] = [
  true,
  true,
  true,
];

const module: Operation = parse(`
  func.func @double(%x: tensor<?xf32>) -> tensor<?xf32> {
    %y = arith.addf %x, %x : tensor<?xf32>
    return %y : tensor<?xf32>
  }`);
runPasses(module, "canonicalize");
const model = await load(await compile(module), { threads: 2 });
const [twice]: readonly Tensor[] = await model.run([{ shape: [3], data: [1, 2, 3] }]);
console.log(`${twice.shape.join("x")}: ${await twice.read()}`);
