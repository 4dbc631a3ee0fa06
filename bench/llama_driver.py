"""llama.cpp on one step of a decoder, with the logits of every token. Arguments: FILE THREADS TOKENS PAST."""

import sys
import time

import llama_cpp as llama
import numpy as np
from serving import Call, serve


def open_step(path: str, threads: int, tokens: int, past: int) -> Call:
    # Its log is switched off through the package's own model class.
    model = llama.Llama(
        path, n_ctx=past + tokens, n_batch=past + tokens, n_threads=threads, n_threads_batch=threads, verbose=False
    )
    batch = llama.llama_batch_init(past + tokens, 0, 1)
    vocabulary = model.n_vocab()

    def decode(start: int, count: int, wants_logits: bool) -> None:
        batch.n_tokens = count
        for i in range(count):
            batch.token[i] = i * 7919 % vocabulary
            batch.pos[i] = start + i
            batch.n_seq_id[i] = 1
            batch.seq_id[i][0] = 0
            batch.logits[i] = wants_logits
        if llama.llama_decode(model.ctx, batch) != 0:
            raise RuntimeError("llama.cpp could not decode")

    def step() -> object:
        llama.llama_memory_seq_rm(llama.llama_get_memory(model.ctx), 0, past, -1)
        decode(past, tokens, True)
        return np.ctypeslib.as_array(llama.llama_get_logits_ith(model.ctx, -1), (vocabulary,))

    if past > 0:
        decode(0, past, False)
    return step


if __name__ == "__main__":
    began = time.perf_counter()
    call = open_step(sys.argv[1], *map(int, sys.argv[2:]))
    serve(call, time.perf_counter() - began)
