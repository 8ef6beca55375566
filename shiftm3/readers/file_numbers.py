"""Numbering of equally named files, which keeps the ids that contain `_file` distinct."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple


class FileIdentity(NamedTuple):
    name: str
    path: str
    fingerprint: str  # a hash of the file's records


def format_file_label(name: str, number: int) -> str:
    """Return the value of `_file`. No file name contains `/`, so labels cannot collide."""
    return name if number == 1 else f"{name}/{number}"


def assign_file_numbers(
    files: Iterable[FileIdentity],
    registered: Mapping[FileIdentity, int],
    unregistered_names: Mapping[str, Collection[str]],
) -> tuple[dict[FileIdentity, int], dict[FileIdentity, int]]:
    """Return the number of each of `files`, and the entries to add to or update in `registered`.

    A registered path keeps its number. An exact copy uses the original's number but is not
    registered, so it can never replace the original's records. `unregistered_names` has the names
    that stored ids contain without an entry, each with the paths that match those records.
    """
    files = sorted(files)
    numbers_by_path = {(file.name, file.path): number for file, number in registered.items()}
    known = {file: numbers_by_path[file[:2]] for file in files if file[:2] in numbers_by_path}
    owners = {(file.name, number): file for file, number in (*registered.items(), *known.items())}
    numbers_by_content = {(name, f.fingerprint): number for (name, number), f in owners.items()}
    used_numbers = defaultdict(set)
    for name, number in owners:
        used_numbers[name].add(number)

    numbers = dict(known)
    entries = {file: number for file, number in known.items() if file not in registered}
    for file in (file for file in files if file not in known):
        content, used = (file.name, file.fingerprint), used_numbers[file.name]
        if content not in numbers_by_content:
            is_free = 1 not in used and file.path in unregistered_names.get(file.name, [file.path])
            entries[file] = numbers_by_content[content] = 1 if is_free else max({1, *used}) + 1
            used.add(entries[file])
        numbers[file] = numbers_by_content[content]
    return numbers, entries
