import { anyOf, DialectType, exactly, type Type, type TypeConstraint } from "../kit.ts";

// In the interpreter, a buffer or a view of one is the tensor that it holds, and a fence or a device is any number.

const halType = (name: string): TypeConstraint<DialectType> => exactly(DialectType.get("hal", name), name);

export const bufferView = halType("buffer_view");
export const storage = anyOf([halType("buffer"), bufferView]);
export const fence = halType("fence");
export const device = halType("device");

export const isHalType = (type: Type): boolean => type instanceof DialectType && type.dialect === "hal";
