import type { KernelProfile } from "../../runtime/engine.ts";

export interface KernelRow {
  readonly kernel: string;
  /** The place that took longest, of all that launch this kernel. */
  readonly location: string | undefined;
  readonly launches: number;
  readonly ms: number;
  /** A kernel that is over within one step of the clock has no rates. */
  readonly gflops: number | null;
  readonly gb_per_s: number | null;
}

/** One row for each kernel, slowest first, with its launches and time in one of `runs` calls. */
export function kernelRows(profile: readonly KernelProfile[], runs: number): KernelRow[] {
  const slowestFirst = profile.toSorted((a, b) => b.milliseconds - a.milliseconds);
  const rows = [...new Set(slowestFirst.map(({ kernel }) => kernel))].map((kernel) => {
    const sites = slowestFirst.filter((site) => site.kernel === kernel);
    const total = (field: "launches" | "milliseconds" | "operations" | "bytes"): number =>
      sites.reduce((sum, site) => sum + site[field], 0);
    const perNanosecond = (field: "operations" | "bytes"): number | null =>
      total("milliseconds") > 0 ? total(field) / total("milliseconds") / 1e6 : null;
    return {
      kernel,
      location: sites[0].location,
      launches: total("launches") / runs,
      ms: total("milliseconds") / runs,
      gflops: perNanosecond("operations"),
      gb_per_s: perNanosecond("bytes"),
    };
  });
  return rows.sort((a, b) => b.ms - a.ms);
}

export function formatKernelRows(rows: readonly KernelRow[]): string {
  const total = rows.reduce((sum, { ms }) => sum + ms, 0);
  const line = (kernel: string, figures: readonly string[], location: string): string =>
    `${kernel.padEnd(14)}${figures.map((figure) => figure.padStart(10)).join("")}  ${location}\n`;
  const lines = rows.map(({ kernel, location = "", launches, ms, gflops, gb_per_s }) => {
    const share = total > 0 ? `${((100 * ms) / total).toFixed(1)}%` : "-";
    const rates = [gflops, gb_per_s].map((rate) => rate?.toFixed(1) ?? "-");
    return line(kernel, [String(launches), ms.toFixed(3), share, ...rates], location);
  });
  return line("kernel", ["launches", "ms", "share", "GFLOP/s", "GB/s"], "location") + lines.join("");
}
