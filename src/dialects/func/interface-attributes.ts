/** On an argument or result: its name. The first is Tessera's own. */
export const NAME_ATTRIBUTES: readonly string[] = ["tessera.name", "iree.abi.name", "onnx.name"];
/** On an argument or result: the type that callers see, such as the unsigned form of a signless one. */
export const TYPE_ATTRIBUTE = "tessera.type";
