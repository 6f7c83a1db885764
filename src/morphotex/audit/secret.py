"""A workspace's secrets, without which no pseudonym can be traced to an id."""

import hmac
import secrets
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from morphotex.errors import WorkspaceError
from morphotex.writing import atomic_write

#: Each file is named after its secret, so the folders of a team's workspaces can be copied into each other.
SECRETS = ".pseudonyms"
_BYTES = 32


@dataclass(frozen=True)
class Secret:
    """A key for pseudonyms. It is made when first needed, in a folder that git ignores."""

    key: bytes = field(repr=False)

    @classmethod
    def named(cls, name: str, workspace: Path) -> Self | None:
        """Return the secret with this `name`, if the workspace has it."""
        file = workspace / SECRETS / name
        try:
            if (secret := cls(bytes.fromhex(file.read_text(encoding="ascii")))).name != name:
                raise ValueError("it is another secret")
        except FileNotFoundError:
            return None
        except (OSError, ValueError) as error:
            raise WorkspaceError(
                f"'{file}' is damaged or cannot be read. Restore it. If you delete it instead, the DICOM "
                "patients of the models trained so far can no longer be recognised."
            ) from error
        return secret

    @classmethod
    def first(cls, workspace: Path) -> Self | None:
        """Return the secret that makes the workspace's pseudonyms, if it has one."""
        file = min((workspace / SECRETS).glob("secret-" + "?" * 16), default=None)
        return cls.named(file.name, workspace) if file else None

    @classmethod
    def of(cls, workspace: Path) -> Self:
        """Return the `first` secret, making one if need be."""
        if secret := cls.first(workspace):
            return secret
        secret = cls(secrets.token_bytes(_BYTES))
        for name, content in {".gitignore": "*", secret.name: secret.key.hex()}.items():
            with atomic_write(workspace / SECRETS / name) as draft:
                draft.touch(mode=0o600)
                draft.write_text(content + "\n", encoding="ascii")
        return secret

    def pseudonym(self, kind: str, value: str) -> str:
        """Return a stand-in for an id, the same wherever this secret is used."""
        digest = hmac.digest(self.key, f"{kind} {value}".encode(errors="backslashreplace"), "sha256")
        return f"{kind}-{digest.hex()[:16]}"

    @property
    def name(self) -> str:
        """Tells this secret from others, and gives nothing of it away."""
        return self.pseudonym("secret", "")
