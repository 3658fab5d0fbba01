"""Tables in Markdown, as docs/performance.md shows them."""


def table(title: str, *headings: str) -> None:
    print(f"\n## {title}\n")
    row(*headings)
    print("|---" * len(headings) + "|", flush=True)


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def verdict(target: str, met: bool) -> str:
    return target if met else f"{target}: **missed**"
