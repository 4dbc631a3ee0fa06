import type { Context } from "../../../ir/context.ts";
import { Source } from "../../../ir/source.ts";
import { parseSource } from "../../../syntax/parse.ts";
import type { ProgramSource } from "../campaign.ts";
import { Dice } from "../dice.ts";
import type { Program } from "../program.ts";
import { RECIPES } from "./recipes.ts";
import { TextWriter } from "./text-writer.ts";

/** Makes StableHLO programs of static shapes, such as JAX exports. `context` must have the dialect. */
export class StableHloGenerator implements ProgramSource {
  constructor(
    private readonly context: Context,
    readonly seed: number,
  ) {}

  program(number: number): Program {
    const w = new TextWriter(Dice.forProgram(this.seed, number));
    w.random.several(2, 7, () => w.random.pick(RECIPES)(w));
    const module = parseSource(this.context, new Source("<generated>", w.finish(`f${number}`)));
    return { number, module, inputs: w.inputs };
  }
}
