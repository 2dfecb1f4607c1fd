"""seccomp: the system calls that reach outside by ways that Landlock does not cover."""

import errno
import fcntl
import importlib
import os
import socket
from collections.abc import Iterator
from typing import Any

_REFUSED = """
    connect socketcall io_uring_setup io_uring_enter io_uring_register
    ptrace process_vm_readv process_vm_writev process_madvise pidfd_getfd kcmp
    ioprio_set perf_event_open bpf userfaultfd syslog
    shmget shmat shmctl semget semop semtimedop semctl msgget msgsnd msgrcv msgctl mq_open mq_unlink
    add_key request_key keyctl inotify_add_watch fanotify_init unshare setns
    chown fchown lchown fchownat
    setxattr lsetxattr fsetxattr removexattr lremovexattr fremovexattr
"""
# These succeed and do nothing, because ordinary tools stop if they fail. Landlock would let the
# first kind change any file of the user's. Ignoring setsid and setpgid keeps every descendant in
# one process group, which one signal ends.
_IGNORED = "chmod fchmod fchmodat utime utimes futimesat utimensat setsid setpgid"
# Callers fall back to older calls. clone3 hides its flags from a filter, and fallocate would fill
# a disk faster than the scratch folder is weighed.
_ABSENT = {"clone3": errno.ENOSYS, "fallocate": errno.EOPNOTSUPP}
# fchmodat2, and every call after Linux 6.12. They have the same numbers on every processor.
_NEWER = (452, *range(463, 512))
# These name a process by their first argument. Thread libraries use 0, or carry on if refused.
# NVIDIA's driver finds the NUMA node of its own memory with move_pages.
_ONLY_ON_ITSELF = """
    prlimit64 sched_setaffinity sched_setscheduler sched_setparam sched_setattr
    move_pages migrate_pages
"""
_SIGNALS = "tgkill rt_sigqueueinfo rt_tgsigqueueinfo kill"

_INT = 0xFFFF_FFFF
_SOCKET_TYPE, _DATAGRAMS = 0xF, (socket.SOCK_DGRAM, socket.SOCK_RAW)
_CLONE_NEWUSER = 0x1000_0000
_F_SETOWN_EX = 15
# FS_IOC_SETFLAGS, FS_IOC_FSSETXATTR, FS_IOC_ENABLE_VERITY, FIOSETOWN and SIOCSPGRP.
_REFUSED_IOCTLS = (0x4008_6602, 0x401C_5820, 0x4080_6685, 0x8901, 0x8902)


def library() -> Any:
    """Imported late, since it fails where libseccomp is missing and only the sandbox needs it."""
    return importlib.import_module("pyseccomp")


def restrict(*, signals: bool) -> None:
    """With `signals`, a process can signal only the worker: for kernels whose Landlock cannot."""
    seccomp = library()
    rules = seccomp.SyscallFilter(seccomp.ALLOW)
    rules.set_attr(seccomp.Attr.ACT_BADARCH, seccomp.KILL_PROCESS)
    for call, error in (_ABSENT | dict.fromkeys(_IGNORED.split(), 0)).items():
        rules.add_rule(seccomp.ERRNO(error), call)
    for number in _NEWER:
        rules.add_rule(seccomp.ERRNO(errno.ENOSYS), number)
    for call, *conditions in _refusals(seccomp, signals):
        rules.add_rule(seccomp.ERRNO(errno.EACCES), call, *conditions)
    rules.load()


def _refusals(seccomp: Any, signals: bool) -> Iterator[tuple[Any, ...]]:
    def equals(argument: int, value: int, mask: int = _INT) -> Any:
        return seccomp.Arg(argument, seccomp.MASKED_EQ, mask, value)

    def differs(argument: int, value: int) -> Any:
        return seccomp.Arg(argument, seccomp.NE, value)

    yield from ((call,) for call in _REFUSED.split())
    # CUDA opens a local socket as it starts. Datagrams would need no `connect` to reach others.
    for call in ("socket", "socketpair"):
        yield call, differs(0, socket.AF_UNIX)
        yield from ((call, equals(1, kind, _SOCKET_TYPE)) for kind in _DATAGRAMS)
    yield "clone", equals(0, _CLONE_NEWUSER, _CLONE_NEWUSER)
    yield from ((call, differs(0, 0)) for call in _ONLY_ON_ITSELF.split())
    yield "setpriority", differs(0, os.PRIO_PROCESS)
    yield "setpriority", differs(1, 0)
    yield from (("ioctl", equals(1, request)) for request in _REFUSED_IOCTLS)
    if signals:
        yield from ((call, differs(0, os.getpid())) for call in _SIGNALS.split())
        yield from (("tkill",), ("pidfd_send_signal",))
        yield from (("fcntl", equals(1, command)) for command in (fcntl.F_SETOWN, _F_SETOWN_EX))
