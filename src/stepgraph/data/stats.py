"""What a data set holds: its sizes, graphs, categories and words, after the VisualHow paper's supplement."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from graphlib import TopologicalSorter
from itertools import pairwise
from typing import Any

from stepgraph.data.phrases import Kind, tag_words
from stepgraph.data.records import Procedure

TOP = 20
TEXTS = ("goals", "steps", "key phrases")
KINDS: tuple[Kind, ...] = ("noun", "verb", "other")
_FUNCTION_TAGS = frozenset({"CC", "CD", "DT", "EX", "IN", "MD", "PRP", "PRP$", "RP", "TO", "WDT", "WP", "WRB"})
_FUNCTION_WORDS = frozenset({"is", "are", "be", "not", "then", "so"})


@dataclass
class Words:
    kinds: Counter[Kind] = field(default_factory=Counter)
    telling: Counter[tuple[str, Kind]] = field(default_factory=Counter)
    """Without articles, pronouns and the like."""
    vocabulary: set[str] = field(default_factory=set)

    def frequent(self, count: int = TOP) -> list[tuple[str, int, Kind]]:
        """Each word with its count and its commonest part of speech."""
        totals: Counter[str] = Counter()
        usual: dict[str, Kind] = {}
        for (word, kind), times in sorted(self.telling.items(), key=lambda item: (-item[1], item[0])):
            totals[word] += times
            usual.setdefault(word, kind)
        return [(word, times, usual[word]) for word, times in totals.most_common(count)]


@dataclass
class Stats:
    counts: dict[str, Counter[str]] = field(default_factory=dict)
    """By split."""
    lengths: Counter[int] = field(default_factory=Counter)
    """Procedures by their number of steps."""
    graphs: Counter[str] = field(default_factory=Counter)
    categories: Counter[str] = field(default_factory=Counter)
    subcategories: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    words: dict[str, Words] = field(default_factory=lambda: {name: Words() for name in TEXTS})

    def add(self, split: str, procedures: Iterable[Procedure]) -> None:
        counts = self.counts.setdefault(split, Counter())
        families = set()
        for procedure in procedures:
            steps = procedure.steps
            families.add(procedure.family)
            counts.update(
                {
                    "procedures": 1,
                    "steps": len(steps),
                    "pictures": sum(step.image is not None for step in steps),
                    "edges": len(procedure.edges or ()),
                    "key phrases": sum(len(step.spans or ()) for step in steps),
                    "boxes": sum(len(step.boxes or ()) for step in steps),
                }
            )
            self.lengths[len(steps)] += 1
            self.graphs[graph_kind(procedure)] += 1
            if procedure.category:
                self.categories[procedure.category[0]] += 1
                self.subcategories[procedure.category[0]].update(procedure.category[1:2])
            self._count_words("goals", procedure.goal, ())
            for step in steps:
                self._count_words("steps", step.text or "", step.spans or ())
        counts["groups"] = len(families)

    def _count_words(self, name: str, text: str, spans: Iterable[tuple[int, int]]) -> None:
        for word in tag_words(text):
            if not word.text[0].isalnum():
                continue
            marked = any(start < word.end and word.start < end for start, end in spans)
            for words in (self.words[name], self.words["key phrases"])[: 1 + marked]:
                words.kinds[word.kind] += 1
                words.vocabulary.add(word.text)
                if word.tag not in _FUNCTION_TAGS and word.text not in _FUNCTION_WORDS:
                    words.telling[word.text, word.kind] += 1

    def to_dict(self) -> dict[str, Any]:
        return {
            "splits": {split: dict(counts) for split, counts in self.counts.items()},
            "steps_per_procedure": dict(sorted(self.lengths.items())),
            "graphs": dict(self.graphs.most_common()),
            "categories": {
                name: {"procedures": count, "subcategories": len(self.subcategories[name])}
                for name, count in self.categories.most_common()
            },
            "words": {
                name: {
                    "total": words.kinds.total(),
                    "distinct": len(words.vocabulary),
                    "parts_of_speech": {kind: words.kinds[kind] for kind in KINDS},
                    "frequent": {word: count for word, count, _ in words.frequent()},
                }
                for name, words in self.words.items()
                if words.kinds
            },
        }

    def to_text(self) -> str:
        columns = ("procedures", "groups", "steps", "pictures", "edges", "key phrases", "boxes")
        width = max(map(len, self.counts))
        lines = [" " * width + "".join(f"{name:>13}" for name in columns)]
        lines += [
            f"{split:{width}}" + "".join(f"{n[name]:>13,}" for name in columns) for split, n in self.counts.items()
        ]
        mean = sum(size * count for size, count in self.lengths.items()) / self.lengths.total()
        lines += ["", f"Steps in a procedure: {min(self.lengths)} to {max(self.lengths)}, mean {mean:.1f}"]
        lines.append(f"Graphs: {_shares(self.graphs)}")
        if self.categories:
            lines.append(f"Categories ({len(self.categories)}): {_shares(self.categories)}")
        for name, words in self.words.items():
            if words.kinds:
                size = f"{words.kinds.total():,} words, {len(words.vocabulary):,} distinct"
                lines += ["", f"{name.capitalize()}: {size}; {_shares(words.kinds)}"]
                lines.append("  " + ", ".join(f"{word} {count:,}" for word, count, _ in words.frequent()))
        return "\n".join(lines)


def graph_kind(procedure: Procedure) -> str:
    """VisualHow calls the last three "parallel", "sequential" and "others"."""
    if procedure.edges is None:
        return "unknown"
    if not procedure.edges:
        return "no edge"
    waiting = {step: {a for a, b in procedure.edges if b == step} for step in range(len(procedure.steps))}
    sorter = TopologicalSorter(waiting)
    return "chain" if all(a in waiting[b] for a, b in pairwise(sorter.static_order())) else "branching"


def _shares(counts: Counter[Any]) -> str:
    return ", ".join(f"{name} {count / counts.total():.0%}" for name, count in counts.most_common(TOP))
