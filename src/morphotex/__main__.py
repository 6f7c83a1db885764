"""``python -m morphotex``."""

from morphotex.cli import main

if __name__ == "__main__":
    main()
