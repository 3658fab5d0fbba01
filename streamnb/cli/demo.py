def demo() -> None:
    """Show the classifier at work on synthetic tickets. Needs no broker and no config."""
    from rich.console import Console

    console = Console(highlight=False)
    console.print(
        "[bold]streamnb[/] routes synthetic support tickets by their text, amount, channel and\n"
        "device. [dim]The first run compiles the kernel, which takes about half a minute.[/]"
    )
    from streamnb.demo.story import Story

    Story(console).tell()
