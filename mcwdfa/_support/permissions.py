"""Creating a file that is to replace another, and that nobody new may read."""

import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO

_OWNER_ONLY = stat.S_IRUSR | stat.S_IWUSR
_UNCHANGED = -1  # as an owner or a group
_ACL = "system.posix_acl_access"


@contextmanager
def create_like(path: Path, original: Path) -> Iterator[IO[bytes]]:
    """Yield a new file with the original's permissions, or the usual ones if there is none."""
    if sys.platform == "win32" or not original.exists():  # Windows has no modes or groups
        with path.open("xb") as file:
            yield file
    else:
        # Private from the start: whoever opened it while empty could read what came later.
        with open(path, "xb", opener=partial(os.open, mode=_OWNER_ONLY)) as file:
            _copy_permissions(original, file.fileno())
            yield file


def _copy_permissions(original: Path, descriptor: int) -> None:
    wanted = original.stat()
    with suppress(OSError):  # only its members may choose a group
        os.fchown(descriptor, _UNCHANGED, wanted.st_gid)
    keeps_group = os.fstat(descriptor).st_gid == wanted.st_gid
    if sys.platform == "linux":
        with suppress(OSError):  # most folders pass on no list, and most files have none
            os.removexattr(descriptor, _ACL)
        if keeps_group:
            with suppress(OSError):
                os.setxattr(descriptor, _ACL, os.getxattr(original, _ACL))
    mode = wanted.st_mode if keeps_group else _for_any_group(wanted.st_mode)
    if os.fstat(descriptor).st_mode != mode:  # a disk with one mode for all files may refuse
        os.fchmod(descriptor, stat.S_IMODE(mode))
    with suppress(OSError):  # only root may give a file away
        os.fchown(descriptor, wanted.st_uid, _UNCHANGED)


def _for_any_group(mode: int) -> int:
    """Leave the group and the others only the rights that both had."""
    for of_group, of_others in (
        (stat.S_IRGRP, stat.S_IROTH),
        (stat.S_IWGRP, stat.S_IWOTH),
        (stat.S_IXGRP, stat.S_IXOTH),
    ):
        if not (mode & of_group and mode & of_others):
            mode &= ~(of_group | of_others)
    return mode
