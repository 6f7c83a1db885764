"""Copy a folder, a table, an archive or a git repository to a new place."""

import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from morphotex.data.versions.snapshot import is_never_data
from morphotex.errors import InputError
from morphotex.io import archives
from morphotex.io.folders import resolved, walk

_GIT_ADDRESS = re.compile(r"(?:https?|ssh|git|file)://.+|[\w.-]+@[\w.-]+:.+")
_CREDENTIALS = re.compile(r"(?<=://)[^/\s]*@")
_SYSTEM_FILES = frozenset({"__macosx", ".ds_store", "thumbs.db", "desktop.ini"})
#: Inside a folder, these would make DVC refuse to track it.
_DVC_FILES = (".dvc", ".dvcignore", "dvc.yaml", "dvc.lock")


@dataclass(frozen=True)
class DataOrigin:
    """Where data comes from.

    Attributes
    ----------
    revision : str or None
        A git branch, tag or commit. Giving one makes a local folder a git source.
    subfolder : str or None
        The part to take.
    """

    address: str
    revision: str | None = None
    subfolder: str | None = None

    def __str__(self) -> str:
        return _CREDENTIALS.sub("", self.address)

    @property
    def path(self) -> Path:
        return Path(self.address).expanduser()

    @property
    def is_git(self) -> bool:
        bare = self.address.rstrip("/\\").endswith(".git")
        return bool(self.revision or bare or _GIT_ADDRESS.fullmatch(self.address))

    @property
    def is_single_file(self) -> bool:
        return not self.is_git and self.path.is_file() and not archives.is_archive(self.path)

    @property
    def name(self) -> str:
        """What the data is called unless the user says otherwise."""
        whole = self.address if _GIT_ADDRESS.fullmatch(self.address) else str(resolved(self.path))
        name = re.split(r"[/\\:]", (self.subfolder or whole).rstrip("/\\"))[-1]
        suffix = next((end for end in (*archives.SUFFIXES, ".git") if name.casefold().endswith(end)), "")
        return name[: len(name) - len(suffix)]

    def copy_to(self, destination: Path) -> str | None:
        """Write the data as ``destination``, and return the commit if it came from git."""
        if _GIT_ADDRESS.fullmatch(self.address) and archives.is_archive(Path(self.address)):
            raise InputError(f"'{self}' is not a git repository. Download the archive, then add the file.")
        if not self.is_git and not self.path.exists():
            raise InputError(f"'{self}' does not exist. Give a folder, a table, an archive or a git address.")
        if self.is_single_file:
            shutil.copyfile(self.path, destination)
        elif self.is_git or self.path.is_file():
            with TemporaryDirectory(
                dir=destination.parent, prefix=".", ignore_cleanup_errors=True
            ) as scratch:
                tree = Path(scratch, "tree").resolve()
                commit = self._clone(tree) if self.is_git else None
                if not self.is_git:
                    archives.unpack(self.path, tree)
                self._copy_folder(tree, destination, foreign=True)
            return commit
        else:
            self._copy_folder(self.path, destination, foreign=False)
        return None

    def _copy_folder(self, tree: Path, destination: Path, *, foreign: bool) -> None:
        """Copy the files. A ``foreign`` tree is our own scratch copy of what someone else packed."""
        wrapper = _unwrapped(tree) if foreign and not self.is_git else tree
        places = [tree / self.subfolder, wrapper / self.subfolder] if self.subfolder else [wrapper]
        part = next(filter(Path.is_dir, places), places[0])
        if not part.is_dir() or not part.resolve().is_relative_to(tree.resolve()):
            raise InputError(f"'{self}' has no folder '{self.subfolder}'. Check --subfolder.")

        def skip(relative: str, _is_folder: bool) -> bool:
            if foreign and not (part / relative).resolve().is_relative_to(tree):
                raise InputError(
                    f"'{relative}' in '{self}' is a link that leads outside it. Remove the link."
                )
            return _is_residue(relative)

        files = walk(part, skip)
        if not files:
            raise InputError(f"'{self}' holds no file. Check the source.")
        for relative in files:
            (destination / relative).parent.mkdir(parents=True, exist_ok=True)
            try:
                shutil.copyfile(part / relative, destination / relative)
            except (FileNotFoundError, PermissionError) as error:
                raise InputError(f"'{relative}' in '{self}' cannot be copied: {error.strerror}.") from None

    def _clone(self, tree: Path) -> str:
        remote = _GIT_ADDRESS.fullmatch(self.address)
        self._git(
            "clone", "--quiet", "--no-checkout", "--", self.address if remote else str(self.path), str(tree)
        )
        revision = self.revision or "HEAD"
        for name in (revision, f"origin/{revision}"):
            arguments = ("rev-parse", "--quiet", "--verify", "--end-of-options", f"{name}^{{commit}}")
            if commit := self._git("-C", str(tree), *arguments, may_fail=True):
                # Line ends are left alone, so that the version is the same on every system.
                self._git("-C", str(tree), "-c", "core.autocrlf=false", "checkout", "--quiet", commit)
                return commit
        raise InputError(f"'{self}' has no branch, tag or commit '{revision}'. Check --rev.")

    def _git(self, *arguments: str, may_fail: bool = False) -> str:
        try:
            done = subprocess.run(["git", *arguments], capture_output=True, text=True, errors="replace")
        except FileNotFoundError:
            raise InputError(f"Fetching '{self}' needs git. Install it, or add a downloaded copy.") from None
        if done.returncode and not may_fail:
            raise InputError(
                f"git cannot fetch '{self}': {' '.join(_CREDENTIALS.sub('', done.stderr).split())}"
            )
        return done.stdout.strip()


def is_system_file(relative: str, _is_folder: bool = False) -> bool:
    """Tell what file browsers and archivers leave behind."""
    name = relative.rpartition("/")[2].casefold()
    return name in _SYSTEM_FILES or name.startswith("._")


def _is_residue(relative: str) -> bool:
    return is_system_file(relative) or is_never_data(relative) or relative.endswith(_DVC_FILES)


def _unwrapped(tree: Path) -> Path:
    """Step into the lone folder in which an archive's files are usually packed."""
    entries = [entry for entry in tree.iterdir() if not _is_residue(entry.name)]
    return entries[0] if len(entries) == 1 and entries[0].is_dir() else tree
