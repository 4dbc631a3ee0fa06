import type { Operation } from "../../../dialects/kit.ts";
import type { Tileable } from "../tileable.ts";
import { tileablePack, tileableUnpack } from "./pack.ts";
import { tileablePad } from "./pad.ts";
import { tileableSoftmax } from "./softmax.ts";
import { tileableStructured } from "./structured.ts";
import { tileableWinograd } from "./winograd.ts";

export function tileableOf(op: Operation): Tileable | undefined {
  return (
    tileableStructured(op) ??
    tileablePack(op) ??
    tileableUnpack(op) ??
    tileablePad(op) ??
    tileableSoftmax(op) ??
    tileableWinograd(op)
  );
}
