"""The rival for encoders: BERT-base in a plain PyTorch loop, with batches of like length."""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import transformers
from peers import is_chinese

_POOL = 50  # Batches that are sorted together.


class PlainBert:
    def __init__(self, texts: Sequence[str], labels: Sequence[Any]) -> None:
        name = f"google-bert/bert-base-{'chinese' if is_chinese(texts) else 'uncased'}"
        self.texts, self.classes = texts, sorted(set(labels))
        self.device = "cuda" if torch.cuda.is_available() else "cpu"
        self.targets = torch.tensor(list(map(self.classes.index, labels)))
        # With many classes, three epochs leave it several points short.
        self.epochs = 3 if len(self.classes) < 20 else 6
        torch.manual_seed(0)
        torch.backends.cuda.enable_cudnn_sdp(False)  # It is slow where batches differ in length.
        transformers.logging.set_verbosity_error()
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        self.network = transformers.AutoModelForSequenceClassification.from_pretrained(
            name, num_labels=len(self.classes), dtype=torch.float32
        ).to(self.device)

    def fit(self, batch: int = 32, steps: int | None = None, clock: Any = time.time) -> float:
        """Returns its seconds. With `steps`, it stops after those and works out the whole time."""
        started, rows = clock(), self._tokens(self.texts)
        sizes, random, batches = np.array(list(map(len, rows))), np.random.default_rng(0), []
        for _ in range(self.epochs):
            order = random.permutation(len(rows))
            order = order[np.lexsort([sizes[order], np.arange(len(rows)) // (batch * _POOL)])]
            batches += [order[at:][:batch] for at in random.permutation(range(0, len(rows), batch))]
        optimiser = torch.optim.AdamW(self.network.parameters(), 5e-5, fused=True)
        warm_up = len(batches) // 10
        schedule = transformers.get_linear_schedule_with_warmup(optimiser, warm_up, len(batches))
        self.network.train()
        prepared = clock()
        for own in batches[:steps]:
            loss = self._run(
                [rows[at] for at in own], labels=self.targets[own].to(self.device)
            ).loss
            loss.backward()
            torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1.0)
            optimiser.step()
            schedule.step()
            optimiser.zero_grad()
        loss.item()
        work = np.array([len(own) * sizes[own].max() for own in batches])
        return prepared - started + (clock() - prepared) * work.sum() / work[:steps].sum()

    def predict(self, texts: Sequence[str], batch: int = 32) -> list[Any]:
        rows = self._tokens(texts)
        order = np.argsort(list(map(len, rows)))
        self.network.eval()
        with torch.inference_mode():
            parts = [
                self._run([rows[row] for row in order[at : at + batch]]).logits.argmax(1)
                for at in range(0, len(rows), batch)
            ]
        return [self.classes[best] for best in torch.cat(parts).cpu().numpy()[np.argsort(order)]]

    def _tokens(self, texts: Sequence[str]) -> list[list[int]]:
        return self.tokenizer(list(texts), truncation=True, max_length=128)["input_ids"]

    def _run(self, rows: list[list[int]], **more: Any) -> Any:
        longest = max(map(len, rows))
        tokens = torch.tensor([row + [0] * (longest - len(row)) for row in rows]).to(self.device)
        with torch.autocast(self.device, torch.bfloat16, enabled=self.device == "cuda"):
            return self.network(input_ids=tokens, attention_mask=tokens > 0, **more)
