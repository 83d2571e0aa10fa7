"""Prompts that tend to break tokenizers, charts, links and exports."""

AWKWARD: list[str] = [
    "the cat saw the dog and the cat",  # repeated tokens
    "1 2 3 10 2024 3.5",  # labels that look like numbers
    "नमस्ते दुनिया 🍕",  # characters of several bytes
    "東京に行きます",
    "שלום עולם",  # right to left
    "👩\u200d👩\u200d👧 caf\u00e9 cafe\u0301",  # joined emoji; both ways to write é
    "The cat sat on the ",  # a trailing space
    "one\n\ttwo  three\r\n",
    "hello <|endoftext|> [MASK] <unk>",  # special tokens, typed
    "<b>bold</b> <a href='x'>link</a> &amp; </script>",
    "**a** _b_ $x^2$ :red[c] ![i](x.png) a -> b `d`",  # Markdown
    "=1+1 +2 -3 @SUM(A1)",  # spreadsheet formulas
    "50% & more #1 ?a=b+c",  # signs that mean something in a URL
    "It’s “quoted” — isn't it…",
    "THE Cat SAT.",
    "",
    "   ",
    "a",  # one token
    "zyx qwv plk",  # unknown words only
]
