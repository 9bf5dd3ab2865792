"""Draws the manual's pictures of findings from finished studies, and prints their numbers."""

import argparse
from pathlib import Path

from pictures import honesty, personalization, privacy, published, unlearning

from fedtrial.figures.canvas import styled

PICTURES = {
    draw.__name__.replace("_", "-"): draw
    for module in (personalization, unlearning, privacy, honesty, published)
    for draw in module.PICTURES
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"by default all of: {', '.join(PICTURES)}")
    parser.add_argument(
        "--results", type=Path, default="results", help="holds a folder for each study"
    )
    parser.add_argument("--out", type=Path, default="docs/pictures", help="where the pictures go")
    options = parser.parse_args()
    for unknown in set(options.names) - set(PICTURES):
        parser.error(f"there is no picture named {unknown}")
    for name in options.names or PICTURES:
        print(name)
        with styled():
            try:
                figure = PICTURES[name](options.results)
            except (OSError, ValueError) as error:
                parser.error(str(error))
            figure.savefig(options.out / f"{name}.png", dpi=120, bbox_inches="tight")


if __name__ == "__main__":
    main()
