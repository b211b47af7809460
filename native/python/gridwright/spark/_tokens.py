"""Spark keeps its delegation tokens in the JVM, and our HDFS client reads them from a file."""

import os
from typing import Any

VARIABLE = "HADOOP_TOKEN_FILE_LOCATION"

_descriptors: dict[int, int] = {}
"""That of this process's file, by its id, since a forked process must make its own."""


def hdfs_tokens(java: Any) -> bytes:
    """The application's, in the form of that file. Without any it is empty."""
    hadoop = java.org.apache.hadoop
    own = hadoop.security.UserGroupInformation.getCurrentUser().getCredentials()
    chosen, file = hadoop.security.Credentials(), java.java.io.ByteArrayOutputStream()
    for token in own.getAllTokens().toArray():
        if token.getKind().toString() == "HDFS_DELEGATION_TOKEN":
            chosen.addToken(token.getService(), token)
    if chosen.numberOfTokens() == 0:
        return b""
    chosen.writeTokenStorageToStream(java.java.io.DataOutputStream(file))
    return bytes(file.toByteArray())


def has_own_ticket(java: Any) -> bool:
    """A ticket from `kinit` outlasts the application, whose tokens are cancelled when it ends."""
    return bool(java.org.apache.hadoop.security.UserGroupInformation.isLoginTicketBased())


def use_tokens(tokens: bytes) -> None:
    """The file is in memory, so no secret reaches a disk. A reader has the old one or the new, whole."""
    if not tokens:
        return
    process = os.getpid()
    with open(os.memfd_create("tokens"), "wb", buffering=0) as file:
        os.fchmod(file.fileno(), 0o600)
        file.write(tokens)
        if process in _descriptors:
            os.dup2(file.fileno(), _descriptors[process], inheritable=False)
        else:
            _descriptors[process] = os.dup(file.fileno())
            os.environ[VARIABLE] = f"/proc/{process}/fd/{_descriptors[process]}"
