"""Who may read a model file, while it is saved and afterwards."""

import os
import stat
import struct
import sys

import numpy as np
import pytest

from mcwdfa._support.archive import Archive, write_archive

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no file modes")

ACL, INHERITED_ACL = "system.posix_acl_access", "system.posix_acl_default"
STRANGER = 54321


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "model.mcwdfa"
    path.write_bytes(b"an older model")
    return path


@pytest.fixture
def other_group():
    groups = {STRANGER} if os.geteuid() == 0 else set(os.getgroups()) - {os.getegid()}
    return groups.pop() if groups else pytest.skip("this user is in one group only")


def mode_of(path):
    return stat.S_IMODE(os.stat(path).st_mode)


def save(path):
    write_archive(path, {}, {"values": [1.0, 2.0]})
    with path.open("rb") as file:
        assert Archive(file).floats("values", 2).tolist() == [1, 2]


def let_a_stranger_read(path, attribute):
    """Set the list that Linux stores for ``u::rw,u:STRANGER:r,g::-,m::r,o::-``."""
    entries = [(0x01, 6, -1), (0x02, 4, STRANGER), (0x04, 0, -1), (0x10, 4, -1), (0x20, 0, -1)]
    acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    try:
        os.setxattr(path, attribute, acl)
    except (AttributeError, OSError):
        pytest.skip("there are no POSIX access control lists here")
    return acl


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o666, 0o400], ids=oct)
def test_the_mode_is_kept(path, mode):
    path.chmod(mode)
    save(path)
    assert mode_of(path) == mode
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize(("umask", "mode"), [(0o022, 0o644), (0o007, 0o660), (0o077, 0o600)])
def test_a_new_file_follows_the_umask(tmp_path, umask, mode):
    os.umask(umask)
    save(tmp_path / "new")
    assert mode_of(tmp_path / "new") == mode


def test_a_link_stays_and_its_file_keeps_the_mode(path):
    path.chmod(0o600)
    link = path.with_name("latest")
    link.symlink_to(path)
    save(link)
    assert link.readlink() == path
    assert mode_of(path) == 0o600


def test_the_temporary_file_is_never_more_open_than_the_target(path, other_group):
    os.chown(path, -1, other_group)
    path.chmod(0o640)
    states = set()

    def watch(frame, event, argument):
        for temporary in path.parent.glob(".*.tmp"):
            states.add((mode_of(temporary), temporary.stat().st_gid))

    sys.setprofile(watch)  # looks before and after every call
    try:
        save(path)
    finally:
        sys.setprofile(None)
    assert {state for state in states if state[0] != 0o600} == {(0o640, other_group)}
    assert (mode_of(path), path.stat().st_gid) == (0o640, other_group)


@pytest.mark.parametrize(("before", "after"), [(0o640, 0o600), (0o664, 0o644), (0o604, 0o600)])
def test_nobody_gains_when_the_group_cannot_be_kept(path, other_group, monkeypatch, before, after):
    def refuse(*arguments):
        raise PermissionError

    os.chown(path, -1, other_group)
    path.chmod(before)
    monkeypatch.setattr(os, "fchown", refuse)
    save(path)
    assert mode_of(path) == after


def test_root_leaves_a_file_to_its_owner(path):
    if os.geteuid() != 0:
        pytest.skip("only root can give a file away")
    os.chown(path, STRANGER, STRANGER)
    save(path)
    assert (path.stat().st_uid, path.stat().st_gid) == (STRANGER, STRANGER)


def test_an_access_control_list_is_kept(path):
    acl = let_a_stranger_read(path, ACL)
    save(path)
    assert os.getxattr(path, ACL) == acl


def test_the_folder_adds_no_readers_to_an_existing_file(path):
    path.chmod(0o640)
    let_a_stranger_read(path.parent, INHERITED_ACL)
    save(path)
    assert ACL not in os.listxattr(path)
    assert mode_of(path) == 0o640


def test_a_failed_save_changes_nothing(path):
    path.chmod(0o600)
    with pytest.raises(ValueError, match="Object arrays"):
        write_archive(path, {}, {"values": np.array([None])})
    assert (path.read_bytes(), mode_of(path)) == (b"an older model", 0o600)
    assert list(path.parent.iterdir()) == [path]
