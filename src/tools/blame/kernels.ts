import { KERNEL, LAUNCH_PARAMETERS } from "../../compiler/kernel-functions.ts";
import { dataOfTensor, elementsOfData } from "../../interpreter/tensors.ts";
import type { Region } from "../../ir/block.ts";
import { type Data, MemRefData, type ShapedData } from "../../ir/data.ts";
import { symbolName } from "../../ir/symbols.ts";
import { elementOf, TensorType, type Type } from "../../ir/types.ts";
import { arrayClassOf, bytesOf } from "../../runtime/elements.ts";
import type { Launch } from "../../runtime/engine.ts";
import { Observer } from "../values/observe.ts";
import { type Difference, valueDifference } from "../values/refinement.ts";

/** A buffer as a kernel left it. */
interface Written {
  /** Which of the kernel's parameters it is. */
  readonly parameter: number;
  readonly element: Type;
  readonly contents: ShapedData;
}

/** The first launch at which compiled code and the interpreter part. */
export interface KernelFault {
  readonly kernel: string;
  /** Of the op in the source that the kernel comes from. */
  readonly location: string | undefined;
  /** From 1. */
  readonly launch: number;
  readonly difference: Difference;
}

/** Interprets a scheduled function, and keeps what each launch wrote. */
export class LaunchRecorder extends Observer {
  private readonly launches: { readonly kernel: string | undefined; readonly written: readonly Written[] }[] = [];
  private compared = 0;
  fault: KernelFault | undefined;

  override call(region: Region, args: readonly Data[]): Data[] {
    const kernel = region.parentOp;
    if (!kernel?.attribute(KERNEL)) return super.call(region, args);
    const contentsOfBuffers = (): Written[] =>
      args.flatMap((arg, parameter) =>
        arg instanceof MemRefData
          ? { parameter, element: elementOf(region.body.arguments[parameter].type), contents: arg.snapshot() }
          : [],
      );
    const before = contentsOfBuffers();
    const results = super.call(region, args);
    const written = contentsOfBuffers().filter(({ contents }, i) =>
      Array.from(contents.elements).some((element, at) => !Object.is(element, before[i].contents.elements[at])),
    );
    this.launches.push({ kernel: symbolName(kernel), written });
    return results;
  }

  /** Takes the launches of the compiled code, in order, on the input that was interpreted. */
  compare({ kernel, location, buffer }: Launch, tolerance: number): void {
    const recorded = this.launches[this.compared++];
    if (this.fault || recorded?.kernel !== kernel) return;
    for (const { parameter, element, contents } of recorded.written) {
      const data = new (arrayClassOf(String(element)))(contents.elements.length);
      bytesOf(data).set(buffer(parameter - LAUNCH_PARAMETERS.length, data.byteLength));
      const type = TensorType.get(contents.shape, element);
      const compiled = elementsOfData(dataOfTensor({ type: String(element), shape: contents.shape, data }, type));
      const difference = valueDifference(
        { name: `its buffer %arg${parameter}`, type, value: contents },
        compiled,
        tolerance,
      );
      if (difference) this.fault ??= { kernel, location, launch: this.compared, difference };
    }
  }
}
