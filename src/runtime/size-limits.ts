// Compiled code relies on these. The runtime checks them of each input, and the code of each tensor that it makes.

/** Every size is checked to be below this. */
export const SIZE_LIMIT = 2 ** 31;
/** The product of a tensor's sizes, with 1 in place of each 0, is checked to be below this. */
export const COUNT_LIMIT = 2 ** 46;
