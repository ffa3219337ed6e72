"""The licences of the crates in the binary, most of which ask that their text travel with it."""

import re
from collections import defaultdict
from pathlib import Path

from programs import CARGO, output, workspace

LICENCE_FILE = re.compile(r"licen[cs]e|copying|copyright|notice|unlicense", re.IGNORECASE)
RULE = "=" * 100


def third_party() -> str:
    """Each crate with its terms, and then each distinct text once."""
    tree = output(CARGO, "tree", "--locked", "--package=ironwool", "--edges=normal,no-proc-macro", "--prefix=none")
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()}
    lines = ["Ironwool's binary holds Rust's standard library (MIT OR Apache-2.0), and these crates.", ""]
    crates_by_text = defaultdict(list)
    for crate in workspace()["packages"]:
        if crate["source"] and (crate["name"], f"v{crate['version']}") in linked:
            name = f"{crate['name']} {crate['version']}"
            lines.append(f"{name}: {crate['license']}")
            for text in texts_in(Path(crate["manifest_path"]).parent):
                crates_by_text[text].append(name)
    for text, crates in crates_by_text.items():
        lines += ["", RULE, *crates, RULE, "", text]
    return "\n".join(lines) + "\n"


def texts_in(folder: Path) -> list[str]:
    """Those in its subfolders too, where a crate keeps the C library that it wraps."""
    files = [path for path in sorted(folder.rglob("*")) if LICENCE_FILE.match(path.name) and path.is_file()]
    texts = [path.read_text("utf-8", "replace").strip() for path in files if path.suffix != ".rs"]
    return list(dict.fromkeys(texts))
