package org.gridwright.internal;

import java.io.IOException;
import java.util.stream.Stream;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.permission.AclEntry;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.security.AccessControlException;

/** Who may use a path on HDFS, as text. A change returns false if the user may not make it. */
final class Permissions {
  private Permissions() {}

  private interface Change {
    void run() throws IOException;
  }

  static String[] describe(FileSystem fs, Path path) throws IOException {
    FileStatus status = fs.getFileStatus(path);
    String mode = Integer.toString(status.getPermission().toShort() & 01777);
    Stream<String> acl =
        status.hasAcl()
            ? fs.getAclStatus(path).getEntries().stream().map(AclEntry::toStringStable)
            : Stream.empty();
    return Stream.concat(Stream.of(mode, status.getOwner(), status.getGroup()), acl)
        .toArray(String[]::new);
  }

  static boolean setMode(FileSystem fs, Path path, String mode) throws IOException {
    return isAllowed(() -> fs.setPermission(path, new FsPermission(Short.parseShort(mode))));
  }

  static boolean setOwner(FileSystem fs, Path path, String owner, String group) throws IOException {
    return isAllowed(() -> fs.setOwner(path, owner, group));
  }

  /** Setting an ACL that has no default entries would keep the old ones, so those go first. */
  static boolean setAcl(FileSystem fs, Path path, String entries) throws IOException {
    return isAllowed(() -> fs.removeAcl(path))
        && isAllowed(() -> fs.setAcl(path, AclEntry.parseAclSpec(entries, true)));
  }

  private static boolean isAllowed(Change change) throws IOException {
    try {
      change.run();
      return true;
    } catch (AccessControlException refused) {
      return false;
    }
  }
}
