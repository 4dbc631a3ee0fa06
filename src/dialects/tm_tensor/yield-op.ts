import { yieldOp } from "../shared/ins-and-outs.ts";

export const Yield = yieldOp("tm_tensor");
