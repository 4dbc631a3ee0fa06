// What a GPU can do at best, measured in a page: multiply-adds in registers, and a plain read of memory.

const THREADS = 256;
const BYTES = 1 << 26;
const QUADS_A_THREAD = 16;
const STEPS = 256;
const MIN_MS = 200;

const shader = (body) => `@group(0) @binding(0) var<storage, read_write> data: array<vec4<f32>>;
@compute @workgroup_size(${THREADS})
fn main(@builtin(global_invocation_id) id: vec3<u32>, @builtin(num_workgroups) grid: vec3<u32>) {
  var a = data[id.x];
  ${body}
  if a.x + a.y + a.z + a.w == 1.0 { data[id.x] = a; }
}`;

/** Four independent chains of four lanes. */
const ARITHMETIC = shader(`let k = a + 0.5; var b = a + 1.0; var c = a + 2.0; var d = a + 3.0;
  for (var i = 0; i < ${STEPS}; i++) { a = a * k + k; b = b * k + k; c = c * k + k; d = d * k + k; }
  a += b + c + d;`);
const STREAMING = shader(
  `for (var i = 1u; i < ${QUADS_A_THREAD}u; i++) { a += data[id.x + i * grid.x * ${THREADS}u]; }`,
);

/** The seconds of one dispatch, in a submission that is long enough to hide its own cost. */
async function secondsOf(device, buffer, code, groups) {
  const module = device.createShaderModule({ code });
  const pipeline = await device.createComputePipelineAsync({ layout: "auto", compute: { module } });
  const entries = [{ binding: 0, resource: { buffer } }];
  const group = device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries });
  for (let count = 1; ; count *= 2) {
    const encoder = device.createCommandEncoder();
    const pass = encoder.beginComputePass();
    pass.setPipeline(pipeline);
    pass.setBindGroup(0, group);
    for (let i = 0; i < count; i++) pass.dispatchWorkgroups(groups);
    pass.end();
    const start = performance.now();
    device.queue.submit([encoder.finish()]);
    await device.queue.onSubmittedWorkDone();
    const ms = performance.now() - start;
    if (ms >= MIN_MS && count > 1) return ms / count / 1e3;
  }
}

export async function deviceLimits() {
  const adapter = await navigator.gpu?.requestAdapter({ powerPreference: "high-performance" });
  if (!adapter) return undefined;
  const { vendor, architecture, isFallbackAdapter } = adapter.info;
  const device = await adapter.requestDevice();
  const buffer = device.createBuffer({ size: BYTES, usage: GPUBufferUsage.STORAGE });
  const groups = BYTES / 16 / QUADS_A_THREAD / THREADS;
  const limits = {
    name: `${vendor} ${architecture}`,
    isSoftware: isFallbackAdapter,
    gflops: (groups * THREADS * STEPS * 32) / (await secondsOf(device, buffer, ARITHMETIC, groups)) / 1e9,
    gbPerSecond: BYTES / (await secondsOf(device, buffer, STREAMING, groups)) / 1e9,
  };
  device.destroy();
  return limits;
}
