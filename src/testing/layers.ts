import type { Instrumentation } from "../rewrite/pass-manager.ts";

/** Counts the layers that would be shared, and refuses those for which `isRefused` holds. */
export class LayerCounter implements Instrumentation {
  count = 0;

  constructor(private readonly isRefused: (layer: number) => boolean = () => false) {}

  readonly beforeDecision: Instrumentation["beforeDecision"] = ({ kind }) =>
    kind.name !== "share-layer" || !this.isRefused(this.count++);
}

/** Numbers between -0.5 and 0.5, which differ for each `seed`. */
export function weightsOf(count: number, seed: number): string[] {
  return Array.from({ length: count }, (_, i) => (Math.sin((i + 1) * (seed + 1.5)) / 2).toFixed(3));
}
