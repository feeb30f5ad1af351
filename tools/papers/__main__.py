"""Set each paper's figures beside ours: python -m tools.papers DATA_DIR [NAME...]

A paper is a module in this folder with a `main(data: Path)` that prints Markdown.
"""

from importlib import import_module
from pathlib import Path

import click

PAPERS = sorted(path.stem for path in Path(__file__).parent.glob("[a-z]*.py"))


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("names", nargs=-1, type=click.Choice(PAPERS))
def main(data: Path, names: tuple[str, ...]) -> None:
    """Run the papers' experiments on the data sets under DATA."""
    for name in names or PAPERS:
        print(f"## {name}\n", flush=True)
        import_module(f"tools.papers.{name}").main(data)
        print()


main()
