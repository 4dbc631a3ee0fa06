/** One value for all of a model's files, or one for each file's name. */
type PerFile = string | Readonly<Record<string, string | undefined>> | null | undefined;

interface Settings {
  readonly device?: PerFile;
  readonly dtype?: PerFile;
}

/** The parts of transformers.js's options for loading a model that depend on the device. */
export interface ModelOptions extends Settings {
  readonly config?: { readonly "transformers.js_config"?: Settings & { device_config?: Record<string, Settings> } };
  readonly session_options?: { readonly executionProviders?: readonly unknown[] };
}

/** transformers.js asks for this itself, but only where it knows the device. */
const CACHE_ON_GPU = new Proxy(
  {},
  { get: (_, output): unknown => (/^present[._]/.test(String(output)) ? "gpu-buffer" : undefined) },
);

const valueFor = (setting: PerFile, file: string): string | undefined =>
  typeof setting === "string" ? setting : setting?.[file];

/**
 * With an engine from its hook, transformers.js takes no device but "auto". These options say that, and keep what the
 * device meant: the execution provider, the configuration's settings for it, and that Wasm takes the 8-bit file by default.
 */
export function withAutoDevice(options: ModelOptions, defaultDevice: string): ModelOptions {
  const configured = options.config?.["transformers.js_config"];
  const devices = options.device ?? configured?.device;
  const deviceOf = (file: string): string => valueFor(devices, file) ?? defaultDevice;
  const dtypeOf = (file: string): string => {
    const device = deviceOf(file);
    const ownDtype = configured?.device_config?.[device]?.dtype ?? configured?.dtype;
    const asked = valueFor(options.dtype ?? ownDtype, file);
    const dtype = asked === "auto" ? valueFor(ownDtype, file) : asked;
    return dtype && dtype !== "auto" ? dtype : device === "wasm" ? "q8" : "fp32";
  };
  // Only transformers.js knows the files' names, so this answers for any.
  const dtype = new Proxy(
    {},
    { get: (_, file): unknown => (file === "hasOwnProperty" ? (): boolean => true : dtypeOf(String(file))) },
  );
  const named = typeof devices === "string" ? [devices] : Object.values(devices ?? {});
  const onCpu = named.includes("wasm") ? "wasm" : "cpu";
  const isForGpu = named.includes("webgpu");
  const executionProviders = options.session_options?.executionProviders ?? (isForGpu ? ["webgpu", onCpu] : [onCpu]);
  const locations = isForGpu ? { preferredOutputLocation: CACHE_ON_GPU } : {};
  return {
    ...options,
    device: "auto",
    dtype,
    session_options: { ...locations, ...options.session_options, executionProviders },
  };
}
