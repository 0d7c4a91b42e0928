"""`caseless_disk.py STORE MOUNT` shows a folder as a Mac's disk would, until it is unmounted.

Names keep their spelling, but letter case and Unicode form do not tell them apart. Linux's own file systems do that
only in some kernels, and ntfs-3g lists every name in lower case.
"""

import errno
import os
import sys
import unicodedata

import mfusepy

STATE = ("st_ino", "st_mode", "st_nlink", "st_uid", "st_gid", "st_size", "st_blocks")
SPACE = ("f_bsize", "f_frsize", "f_blocks", "f_bfree", "f_bavail", "f_namemax")


def folded(name):
    return unicodedata.normalize("NFD", name.casefold())


class CaselessDisk(mfusepy.Operations):
    use_ns = True

    def __init__(self, store):
        self.store = store

    def stored(self, path):
        """Return the file in the store that a path means. A last step that is new keeps its spelling."""
        if os.path.lexists(self.store + path):
            return self.store + path
        above, name = os.path.split(path)
        folder, wanted = self.stored(above), folded(name)
        return os.path.join(folder, next((each for each in os.listdir(folder) if folded(each) == wanted), name))

    def getattr(self, path, fh=None):
        state = os.fstat(fh) if fh else os.lstat(self.stored(path))
        times = {"st_atime": state.st_atime_ns, "st_mtime": state.st_mtime_ns, "st_ctime": state.st_ctime_ns}
        return {name: getattr(state, name) for name in STATE} | times

    def access(self, path, amode):
        if not os.access(self.stored(path), amode):
            raise mfusepy.FuseOSError(errno.EACCES)

    def statfs(self, path):
        return {name: getattr(os.statvfs(self.store), name) for name in SPACE}

    def readdir(self, path, fh):
        with os.scandir(self.stored(path)) as entries:
            found = [(entry.name, entry.stat(follow_symlinks=False)) for entry in entries]
        return [(name, {"st_ino": state.st_ino, "st_mode": state.st_mode}, 0) for name, state in found]

    def readlink(self, path):
        return os.readlink(self.stored(path))

    def open(self, path, flags):
        return os.open(self.stored(path), flags)

    def create(self, path, mode, flags):
        return os.open(self.stored(path), flags, mode)

    def read(self, path, size, offset, fh):
        return os.pread(fh, size, offset)

    def write(self, path, data, offset, fh):
        return os.pwrite(fh, data, offset)

    def release(self, path, fh):
        os.close(fh)

    def truncate(self, path, length, fh=None):
        os.truncate(fh or self.stored(path), length)

    def mkdir(self, path, mode):
        os.mkdir(self.stored(path), mode)

    def mknod(self, path, mode, dev):
        os.mknod(self.stored(path), mode, dev)

    def symlink(self, target, source):
        os.symlink(source, self.stored(target))

    def link(self, target, source):
        os.link(self.stored(source), self.stored(target))

    def unlink(self, path):
        os.unlink(self.stored(path))

    def rmdir(self, path):
        os.rmdir(self.stored(path))

    def rename(self, old, new):
        old, replaced = self.stored(old), self.stored(new)
        os.rename(old, replaced)
        os.rename(replaced, os.path.join(os.path.dirname(replaced), os.path.basename(new)))

    def chmod(self, path, mode):
        os.chmod(self.stored(path), mode)

    def chown(self, path, uid, gid):
        os.lchown(self.stored(path), uid, gid)

    def utimens(self, path, times=None):
        given = {"ns": times} if times else {}
        os.utime(self.stored(path), follow_symlinks=False, **given)


if __name__ == "__main__":
    os.umask(0)
    # The kernel takes two spellings for two files, so what it remembers of one must soon lapse.
    caching = {"attr_timeout": 0.01, "entry_timeout": 0.5, "negative_timeout": 0}
    mfusepy.FUSE(CaselessDisk(sys.argv[1]), sys.argv[2], nothreads=True, use_ino=True, allow_other=True, **caching)
