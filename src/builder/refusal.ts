/** Why a program cannot be built. The front end turns it into a located diagnostic. */
export class Refusal extends Error {}

export function refuse(reason: string): never {
  throw new Refusal(reason);
}

/** A refusal that would go away if more sizes or values were static. */
export class NotStatic extends Refusal {}

export function refuseDynamic(reason: string): never {
  throw new NotStatic(reason);
}

/** Runs `action`, and says in any refusal which part of the model it was about. */
export function concerning<T>(part: string, action: () => T): T {
  try {
    return action();
  } catch (error) {
    throw error instanceof Refusal ? new Refusal(`${part}: ${error.message}`) : error;
  }
}
