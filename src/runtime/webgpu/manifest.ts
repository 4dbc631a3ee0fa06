// What the compiler tells the runtime about a module's kernels. docs/module-format.md describes it.
import { corrupt } from "../module-format.ts";

/** The host's code and any kernels that stay on the CPU, as Wasm. It goes with the manifest, and cannot run alone. */
export const HOST_TARGET = "webgpu-host";

/** How a kernel reaches a buffer: by words, also by four words at once, with stores of words, or of parts of words. */
export const ACCESSES = ["read", "quads", "write", "merge"] as const;
export type Access = (typeof ACCESSES)[number];

export const isWritten = (access: Access): boolean => access === "write" || access === "merge";

/** The lines of a shader between `// if FEATURE` and `// else` or `// end` are for a device that has the feature. */
export type ShaderFeature = "subgroups" | "packed-dots";

export interface Shader {
  /** WGSL without its bindings. The runtime declares those, and the functions through which it uses them. */
  readonly text: string;
  /** How many numbers of 8 bytes it takes. They come first in the slots, and then the buffers. */
  readonly numbers: number;
  readonly buffers: readonly Access[];
}

/** A place where the host's code launches a shader. */
export interface LaunchSite {
  readonly shader: number;
  readonly site: number;
  /** The site of each of its checks, by the number that the shader reports. */
  readonly checks: readonly number[];
}

/** A constant or a global, by its place in the module's data. */
export interface DataPiece {
  readonly offset: number;
  readonly bytes: number;
  /** Only shaders read it, so the host keeps no copy. */
  readonly isForDevice: boolean;
}

export interface Manifest {
  readonly shaders: readonly Shader[];
  readonly launches: readonly LaunchSite[];
  /** In the order of their offsets. */
  readonly pieces: readonly DataPiece[];
}

/** The checksum that covers it is only known once the data has been read. */
export function readManifest(json: Uint8Array): Manifest {
  try {
    const manifest: Manifest = JSON.parse(new TextDecoder().decode(json));
    const { shaders, launches, pieces } = manifest;
    const isPiece = ({ offset, bytes }: DataPiece): boolean => offset >= 0 && bytes > 0;
    const isShader = ({ numbers, buffers }: Shader): boolean => numbers + buffers.length > 0;
    if (Array.isArray(launches) && shaders.every(isShader) && pieces.every(isPiece)) return manifest;
  } catch {
    // It is not JSON, or lacks a part.
  }
  throw corrupt("its kernels for the GPU make no sense");
}
