"""PyTorch's side of the benchmark: prints the seconds of one epoch on train.txt.

The networks have gramlet's sizes, and get batches of like length. Padding is left unmasked, which favours PyTorch.
"""

import random
import re
import sys
import time
from collections import Counter
from importlib import import_module
from math import ceil
from pathlib import Path
from typing import Any

torch = import_module("torch")
nn = torch.nn
EMBEDDING, HIDDEN, BATCH, LONGEST = 300, 256, 32, 256


def traits(network: str, word: str) -> list[str]:
    if network != "textcat":
        return [word]
    shape = re.sub(r"\d+", "0", re.sub("[a-z]+", "x", re.sub("[A-Z]+", "X", word)))[:4]
    return [f"w{word}", f"p{word[0]}", f"s{word[-3:]}", f"o{shape}", f"b{word.lower()}"]


def read(network: str) -> tuple[list[tuple[Any, Any]], int, int]:
    """Batches of the nine tenths that gramlet learns from, the rows of the table, and the number of classes."""
    lines = Path("train.txt").read_text(encoding="utf-8").split("\n")[:-1]
    random.Random(0).shuffle(lines)
    classes: dict[str, int] = {}
    pieces: list[tuple[list[list[str]], int]] = []
    for label, _, text in (line.partition(" ") for line in lines[len(lines) // 10 :]):
        words = [traits(network, word) for word in [*re.findall(r"\w+|\S", text), "</s>"]]
        size = ceil(len(words) / ceil(len(words) / LONGEST))
        pieces += [
            (words[at : at + size], classes.setdefault(label, len(classes))) for at in range(0, len(words), size)
        ]
    counts = Counter(trait for words, _ in pieces for word in words for trait in word)
    rows = {trait: row for row, trait in enumerate((trait for trait, count in counts.items() if count > 1), 1)}
    pieces.sort(key=lambda piece: len(piece[0]))
    batches = []
    for at in range(0, len(pieces), BATCH):
        texts, labels = zip(*pieces[at : at + BATCH], strict=True)
        ids = [torch.tensor([[rows.get(trait, 0) for trait in word] for word in words]) for words in texts]
        batches.append((nn.utils.rnn.pad_sequence(ids, batch_first=True), torch.tensor(labels)))
    random.Random(0).shuffle(batches)
    return batches, len(rows) + 1, len(classes)


def attend(scores: Any, states: Any) -> Any:
    return (scores.softmax(1).transpose(1, 2) @ states).flatten(1)


def build(network: str) -> tuple[list[Any], Any, int]:
    """The layers, the function from embeddings to a summary, and the length of that."""
    if network == "cnn":
        filters = [nn.Conv1d(EMBEDDING, 128, width, padding=width // 2) for width in (3, 4, 5)]
        return filters, lambda x: torch.cat([layer(x.mT).amax(2).relu() for layer in filters], 1), 384
    if network == "textcat":
        mix, query, top = nn.Linear(128, 64), nn.Linear(64, 1, bias=False), nn.Linear(64, 64)
        residuals = [nn.Conv1d(64, 64, 3, padding=1) for _ in range(2)]

        def textcat(x: Any) -> Any:
            states = mix(x[..., :128]).relu().mT
            for layer in residuals:
                states = states + layer(states).relu()
            mean = attend(query(states.mT), states.mT)
            return torch.cat([mean + top(mean).relu(), x[..., 128:].sum(1)], 1)

        return [mix, query, top, *residuals], textcat, 96
    cell = nn.RNN if network == "rnn" else nn.LSTM
    recurrent = cell(EMBEDDING, HIDDEN, batch_first=True, bidirectional=not network.startswith("lstm"))
    if network in ("rnn", "lstm"):
        return [recurrent], lambda x: recurrent(x)[0][:, -1], HIDDEN * (1 + recurrent.bidirectional)
    if network == "rcnn":
        joint = nn.Linear(2 * HIDDEN + EMBEDDING, HIDDEN)
        return [recurrent, joint], lambda x: joint(torch.cat([recurrent(x)[0], x], 2)).amax(1).tanh(), HIDDEN
    if network == "lstm-attention":
        return [recurrent], lambda x: attend((states := recurrent(x)[0]) @ states[:, -1:].mT, states), HIDDEN
    heads = nn.Sequential(nn.Linear(2 * HIDDEN, HIDDEN, bias=False), nn.Tanh(), nn.Linear(HIDDEN, 4, bias=False))
    top = nn.Linear(8 * HIDDEN, HIDDEN)
    return [recurrent, heads, top], lambda x: top(attend(heads(states := recurrent(x)[0]), states)).relu(), HIDDEN


def main(network: str, threads: int, is_sparse: bool) -> None:
    torch.set_num_threads(threads)
    batches, rows, classes = read(network)
    table = nn.Embedding(rows, 32 if network == "textcat" else EMBEDDING, sparse=is_sparse)
    layers, summarise, length = build(network)
    last = nn.Sequential(nn.Dropout(0.5), nn.Linear(length, classes))
    weights = list(nn.ModuleList([*layers, last]).parameters())
    by_table = torch.optim.SparseAdam([table.weight]) if is_sparse else torch.optim.Adam([table.weight], fused=True)
    optimisers = [torch.optim.Adam(weights, fused=True), by_table]
    start = time.perf_counter()
    for ids, labels in batches:
        nn.functional.cross_entropy(last(summarise(table(ids).flatten(2))), labels).backward()
        nn.utils.clip_grad_value_(weights, 0.1)
        for optimiser in optimisers:
            optimiser.step()
            optimiser.zero_grad()
    print(time.perf_counter() - start)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), sys.argv[3] == "sparse")
