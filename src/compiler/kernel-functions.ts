import { f64, i64, indexType, type Operation, type Type } from "../dialects/kit.ts";

// What scheduling leaves for the targets. Kernels and routines count and address in 32 bits, and reach a buffer only
// through its value and an offset, so a target may have buffers that are handles.

/** On a function: it is a kernel, and each call of it is a launch. The attribute is the text of its plan. */
export const KERNEL = "tessera.kernel";
/** On a function: kernels call it, on their own thread. It allocates nothing and cannot fail. */
export const ROUTINE = "tessera.routine";
/** On a routine: the variant of the module's code, and the routine that this one takes the place of there. */
export const VARIANT = "tessera.variant";
export const REPLACES = "tessera.replaces";

/**
 * A kernel's first parameters: the range of units to run, which a GPU would call workgroups; and, for the runtime only,
 * the operations and bytes of the whole launch, and the scratch bytes that each thread needs.
 */
export const LAUNCH_PARAMETERS: readonly Type[] = [indexType, indexType, f64, f64, i64];

export const isKernel = (fn: Operation): boolean => fn.attribute(KERNEL) !== undefined;
export const isRoutine = (fn: Operation): boolean => fn.attribute(ROUTINE) !== undefined;
