import {
  type Binding,
  bindingsFor,
  completed,
  FIRST_PAGE_BINDING,
  hasChecks,
  isReadOnly,
  launchWordsOf,
} from "./bindings.ts";
import type { Gpu } from "./device.ts";
import type { Shader } from "./manifest.ts";
import type { DevicePage } from "./pool.ts";

interface Pipeline {
  readonly pipeline: GPUComputePipeline;
  readonly layout: GPUBindGroupLayout;
}

/** A shader with its buffers. */
export interface Bound {
  readonly pipeline: GPUComputePipeline;
  readonly group: GPUBindGroup;
}

const COMPUTE_STAGE = 4;
/** Those of buffers that are gone are never asked for again, so all are dropped now and then. */
const MAX_BIND_GROUPS = 1 << 14;

/** The bytes of a launch's numbers, as WGSL pads them. */
export const launchBytesOf = (shader: Shader): number => 16 * Math.ceil(launchWordsOf(shader) / 4);

const typeOf = (binding: Binding): GPUBufferBindingType =>
  binding.isUniform ? "uniform" : isReadOnly(binding) ? "read-only-storage" : "storage";

/** The pipelines and bind groups of one model. Each is made at its first use. */
export class Pipelines {
  private readonly pipelines = new Map<string, Pipeline>();
  private readonly bound = new Map<string, Bound>();

  constructor(
    private readonly gpu: Gpu,
    private readonly shaders: readonly Shader[],
    /** Holds the numbers of all the launches of a submission. */
    private readonly numbers: GPUBuffer,
    private readonly failure: GPUBuffer,
  ) {}

  private compile(shader: Shader, bindings: readonly Binding[], uses: readonly (readonly number[])[]): Pipeline {
    const { device, limits, features } = this.gpu;
    const entry = (binding: number, buffer: GPUBufferBindingLayout): GPUBindGroupLayoutEntry => ({
      binding,
      buffer,
      visibility: COMPUTE_STAGE,
    });
    const layout = device.createBindGroupLayout({
      entries: [
        entry(0, { type: "uniform", hasDynamicOffset: true }),
        ...(hasChecks(shader) ? [entry(1, { type: "storage" })] : []),
        ...bindings.map((binding, i) => entry(FIRST_PAGE_BINDING + i, { type: typeOf(binding) })),
      ],
    });
    const module = device.createShaderModule({ code: completed(shader, bindings, uses, limits, features) });
    const pipelineLayout = device.createPipelineLayout({ bindGroupLayouts: [layout] });
    return { layout, pipeline: device.createComputePipeline({ layout: pipelineLayout, compute: { module } }) };
  }

  private bindAnew(position: number, pages: readonly (readonly DevicePage[])[]): Bound | undefined {
    const shader = this.shaders[position];
    const bindings = bindingsFor(shader, pages, this.gpu.limits);
    if (!bindings) return undefined;
    const uses = pages.map((own) => own.map((page) => bindings.findIndex((binding) => binding.page === page)));
    const key = `${position} ${uses.join(";")} ${bindings.map(({ isUniform, page }) => isUniform && page.bytes)}`;
    const { pipeline, layout } = this.pipelines.get(key) ?? this.compile(shader, bindings, uses);
    this.pipelines.set(key, { pipeline, layout });
    const entries = [
      { binding: 0, resource: { buffer: this.numbers, size: launchBytesOf(shader) } },
      ...(hasChecks(shader) ? [{ binding: 1, resource: { buffer: this.failure } }] : []),
      ...bindings.map(({ page: { buffer } }, i) => ({ binding: FIRST_PAGE_BINDING + i, resource: { buffer } })),
    ];
    return { pipeline, group: this.gpu.device.createBindGroup({ layout, entries }) };
  }

  /** The shader at `position` with the `pages` of each of its buffers, unless those are more than it can bind. */
  bind(position: number, pages: readonly (readonly DevicePage[])[]): Bound | undefined {
    let key = String(position);
    for (const own of pages) key += `;${own.map(({ id }) => id)}`;
    const known = this.bound.get(key);
    if (known) return known;
    const bound = this.bindAnew(position, pages);
    if (this.bound.size >= MAX_BIND_GROUPS) this.bound.clear();
    if (bound) this.bound.set(key, bound);
    return bound;
  }

  /** After an error, any of them may be invalid. */
  forget(): void {
    this.pipelines.clear();
    this.bound.clear();
  }
}
