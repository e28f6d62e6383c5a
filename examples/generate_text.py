"""Generate text with the pretrained distilgpt2, whose key-value cache is updated in place.

Usage: python examples/generate_text.py [PROMPT]
Needs `pip install 'minimlir[torch]' transformers`. The first run downloads 350 MB.
"""

import sys

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, StaticCache

NAME, LONGEST = "distilbert/distilgpt2", 32
tokenizer = AutoTokenizer.from_pretrained(NAME)
gpt = AutoModelForCausalLM.from_pretrained(NAME).eval()
cache, heads = StaticCache(gpt.config, max_cache_len=LONGEST), gpt.config.n_head
cache.early_initialization(1, heads, gpt.config.n_embd // heads, gpt.dtype, "cpu")


@torch.compile(backend="minimlir", fullgraph=True, options={"freezing": True})
def likeliest_after(token):
    return gpt(token, cache).logits.argmax()


tokens = tokenizer.encode(" ".join(sys.argv[1:]) or "The best way to learn a language is")
with torch.no_grad():
    for position in range(LONGEST - 1):
        following = likeliest_after(torch.tensor([[tokens[position]]]))
        if position + 1 == len(tokens):
            tokens.append(int(following))
print(tokenizer.decode(tokens))
