import type { Header } from "./module-format.ts";

/** What one place in the program has cost so far. */
export interface KernelProfile {
  readonly kernel: string;
  readonly location: string | undefined;
  launches: number;
  milliseconds: number;
  operations: number;
  bytes: number;
}

/** Adds one launch to the entry of its `site`. */
export function recordLaunch(
  profile: Map<number, KernelProfile>,
  { sites }: Header,
  site: number,
  cost: Pick<KernelProfile, "milliseconds" | "operations" | "bytes">,
): void {
  const { text: kernel = "", location } = sites[site];
  const entry = profile.get(site) ?? { kernel, location, launches: 0, milliseconds: 0, operations: 0, bytes: 0 };
  profile.set(site, entry);
  entry.launches++;
  entry.milliseconds += cost.milliseconds;
  entry.operations += cost.operations;
  entry.bytes += cost.bytes;
}
