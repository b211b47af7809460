package org.gridwright.internal;

import java.io.Closeable;
import java.io.File;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Paths;
import java.nio.file.StandardCopyOption;
import java.security.PrivilegedExceptionAction;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.CreateFlag;
import org.apache.hadoop.fs.EtagSource;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.FileContext;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.LeaseRecoverable;
import org.apache.hadoop.fs.Options;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.permission.FsCreateModes;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.io.compress.CompressionCodec;
import org.apache.hadoop.io.compress.DefaultCodec;
import org.apache.hadoop.mapreduce.MRJobConfig;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.util.ReflectionUtils;

/** Hadoop's file systems, as the engine calls them, from its own threads too. */
public final class HadoopStorage {
  private final Configuration conf;
  private final UserGroupInformation user;
  private final Map<String, FileSystem> fileSystems = new HashMap<>();

  public HadoopStorage(Configuration conf) throws IOException {
    NativeLibrary.load();
    this.conf = conf;
    this.user = UserGroupInformation.getCurrentUser();
  }

  /** Returns the extension of the job's output codec, or null if it does not compress. */
  String extension() {
    return conf.getBoolean(FileOutputFormat.COMPRESS, false) ? codec().getDefaultExtension() : null;
  }

  private CompressionCodec codec() {
    return ReflectionUtils.newInstance(
        conf.getClass(FileOutputFormat.COMPRESS_CODEC, DefaultCodec.class, CompressionCodec.class),
        conf);
  }

  private interface Action<T> {
    T run(FileSystem fs, Path path) throws IOException;
  }

  /** The engine's threads have neither the task's user nor its class loader, so this lends both. */
  private <T> T at(String name, Action<T> action) throws IOException {
    Path path = new Path(name.isEmpty() ? "." : name);
    Thread thread = Thread.currentThread();
    ClassLoader loader = thread.getContextClassLoader();
    thread.setContextClassLoader(conf.getClassLoader());
    try {
      return user.doAs((PrivilegedExceptionAction<T>) () -> action.run(fileSystem(path), path));
    } catch (InterruptedException e) {
      thread.interrupt();
      throw (IOException) new InterruptedIOException("interrupted at " + name).initCause(e);
    } finally {
      thread.setContextClassLoader(loader);
    }
  }

  /** Where Hadoop's own cache is off, each lookup would open a new client. */
  private synchronized FileSystem fileSystem(Path path) throws IOException {
    String key = path.toUri().getScheme() + "://" + path.toUri().getAuthority();
    if (!fileSystems.containsKey(key)) {
      fileSystems.put(key, path.getFileSystem(conf));
    }
    return fileSystems.get(key);
  }

  /** Returns null if the key is unset, or is only Hadoop's default of one reducer. */
  String setting(String key) {
    String value = conf.get(key);
    return key.equals(MRJobConfig.NUM_REDUCES) && "1".equals(value) ? chosenSetting(key) : value;
  }

  /** Returns null if the key is unset, or has only Hadoop's default. */
  String chosenSetting(String key) {
    String[] sources = conf.getPropertySources(key);
    boolean isDefault = sources != null && sources[sources.length - 1].endsWith("-default.xml");
    return isDefault ? null : conf.get(key);
  }

  String spillDirectory() {
    return System.getProperty("java.io.tmpdir");
  }

  String[] status(String name) throws IOException {
    try {
      return describe(at(name, FileSystem::getFileStatus));
    } catch (FileNotFoundException absent) {
      return describe();
    }
  }

  String[] list(String name) throws IOException {
    return at(
        name,
        (fs, path) ->
            Stream.concat(Arrays.stream(describe(fs.listStatus(path))), omitted(fs, path))
                .toArray(String[]::new));
  }

  /**
   * Hadoop's local listing passes over broken links, and names that the locale cannot spell. They
   * are listed as empty files, so that whoever goes on to read one fails.
   */
  private static Stream<String> omitted(FileSystem fs, Path path) {
    File dir = new File(fs.makeQualified(path).toUri().getPath());
    String[] names = isLocal(fs) ? dir.list() : null;
    return Arrays.stream(names == null ? new String[0] : names)
        .filter(it -> !it.startsWith(".") && !it.startsWith("_") && !new File(dir, it).exists())
        .flatMap(it -> Stream.of(it, "0"));
  }

  /** Returns the file's size, and its entity tag or else the time of its last change. */
  String[] stamp(String name) throws IOException {
    FileStatus status = at(name, FileSystem::getFileStatus);
    String tag = status instanceof EtagSource ? ((EtagSource) status).getEtag() : null;
    return new String[] {
      Long.toString(status.getLen()),
      tag == null ? Long.toString(status.getModificationTime()) : tag
    };
  }

  boolean isClosed(String name) throws IOException {
    return at(
        name,
        (fs, path) -> {
          Path target = "viewfs".equals(fs.getUri().getScheme()) ? fs.resolvePath(path) : path;
          FileSystem holder = fileSystem(target);
          return !(holder instanceof LeaseRecoverable)
              || ((LeaseRecoverable) holder).isFileClosed(target);
        });
  }

  private static String[] describe(FileStatus... entries) {
    return Arrays.stream(entries)
        .flatMap(
            it ->
                Stream.of(
                    it.getPath().getName(), it.isDirectory() ? "/" : Long.toString(it.getLen())))
        .toArray(String[]::new);
  }

  String resolve(String name) throws IOException {
    return at(
        name,
        (fs, path) ->
            isLocal(fs)
                ? "file:" + local(fs, path).toRealPath()
                : fs.makeQualified(path).toString());
  }

  Closeable open(String name) throws IOException {
    return at(name, (fs, path) -> new FileInput(fs.open(path), !isLocal(fs)));
  }

  Closeable create(String name) throws IOException {
    return at(name, (fs, path) -> new FileOutput(createFile(fs, path, true), null));
  }

  Closeable createUnsynced(String name) throws IOException {
    return at(name, (fs, path) -> new FileOutput(createFile(fs, path, false), null));
  }

  /** On S3A. Its {@code close} fails if the name is taken by then. */
  Closeable createIfAbsent(String name) throws IOException {
    return at(name, (fs, path) -> new FileOutput(S3a.createIfAbsent(fs, path), null));
  }

  /** Returns nothing unless the path is on an S3A that has no such call. */
  String[] settingsForOwnS3Client(String name) throws IOException {
    return at(
        name,
        (fs, path) ->
            S3a.is(fs) && !S3a.canCreateIfAbsent(fs, path) ? S3a.settings(fs) : describe());
  }

  Closeable createCompressed(String name) throws IOException {
    CompressionCodec codec = codec();
    return at(name, (fs, path) -> new FileOutput(createFile(fs, path, true), codec));
  }

  Closeable createCompressedUnsynced(String name) throws IOException {
    CompressionCodec codec = codec();
    return at(name, (fs, path) -> new FileOutput(createFile(fs, path, false), codec));
  }

  /** Starts a new file. If it syncs, HDFS's DataNodes put each block on disk before they answer. */
  public static FSDataOutputStream createFile(FileSystem fs, Path path, boolean syncs)
      throws IOException {
    Path target = "viewfs".equals(fs.getUri().getScheme()) ? resolveParent(fs, path) : path;
    FileSystem holder = target.equals(path) ? fs : target.getFileSystem(fs.getConf());
    if (!syncs || !"hdfs".equals(holder.getUri().getScheme())) {
      // An object appears whole, so the engine replaces one by writing it again.
      return fs.create(path, S3a.is(fs));
    }
    return holder.create(
        target,
        FsCreateModes.applyUMask(
            FsPermission.getFileDefault(), FsPermission.getUMask(holder.getConf())),
        EnumSet.of(CreateFlag.CREATE, CreateFlag.SYNC_BLOCK),
        holder.getConf().getInt("io.file.buffer.size", 4096),
        holder.getDefaultReplication(target),
        holder.getDefaultBlockSize(target),
        null);
  }

  /** ViewFs passes no flags on, so the file is made on the file system behind it. */
  private static Path resolveParent(FileSystem fs, Path path) throws IOException {
    Path parent = fs.makeQualified(path).getParent();
    fs.mkdirs(parent);
    return new Path(fs.resolvePath(parent), path.getName());
  }

  void makeDirectory(String name) throws IOException {
    if (!at(name, FileSystem::mkdirs)) {
      throw new IOException("cannot make the directory " + name);
    }
  }

  void makePrivateDirectory(String name) throws IOException {
    if (!at(name, (fs, path) -> fs.mkdirs(path, new FsPermission((short) 0700)))) {
      throw new IOException("cannot make the directory " + name);
    }
  }

  /** Returns the path on this machine's disk, or nothing if it is elsewhere. */
  String[] localPath(String name) throws IOException {
    return at(
        name, (fs, path) -> isLocal(fs) ? new String[] {local(fs, path).toString()} : describe());
  }

  /** Returns the mode, the owner, the group and the ACL's entries, or nothing if it has none. */
  String[] access(String name) throws IOException {
    try {
      return at(name, (fs, path) -> isHdfs(fs) ? Permissions.describe(fs, path) : describe());
    } catch (FileNotFoundException absent) {
      return describe();
    }
  }

  boolean setMode(String name, String mode) throws IOException {
    return at(name, (fs, path) -> Permissions.setMode(fs, path, mode));
  }

  boolean setOwner(String name, String owner) throws IOException {
    return at(name, (fs, path) -> Permissions.setOwner(fs, path, owner, null));
  }

  boolean setGroup(String name, String group) throws IOException {
    return at(name, (fs, path) -> Permissions.setOwner(fs, path, null, group));
  }

  boolean setAcl(String name, String entries) throws IOException {
    return at(name, (fs, path) -> Permissions.setAcl(fs, path, entries));
  }

  void rename(String from, String to) throws IOException {
    if (!at(from, (fs, source) -> rename(fs, source, new Path(to)))) {
      throw new IOException("cannot rename " + from + " to " + to);
    }
  }

  /** {@link FileSystem#rename} moves a directory into one that exists, which must never happen. */
  private boolean rename(FileSystem fs, Path source, Path target) throws IOException {
    boolean isDirectory = fs.getFileStatus(source).isDirectory();
    if (isDirectory && isLocal(fs)) {
      Files.move(local(fs, source), local(fs, target), StandardCopyOption.ATOMIC_MOVE);
      return true;
    }
    if (!isDirectory && fs.rename(source, target)) {
      return true;
    }
    if (isHdfs(fs)) {
      FileContext.getFileContext(fs.getUri(), conf)
          .rename(fs.makeQualified(source), fs.makeQualified(target), Options.Rename.OVERWRITE);
      return true;
    }
    return (!fs.exists(target) || (!isDirectory && fs.delete(target, false)))
        && fs.rename(source, target);
  }

  boolean isS3a(String name) throws IOException {
    return at(name, (fs, path) -> S3a.is(fs));
  }

  boolean isHdfs(String name) throws IOException {
    return at(name, (fs, path) -> isHdfs(fs));
  }

  private static boolean isHdfs(FileSystem fs) {
    return Arrays.asList("hdfs", "viewfs", "webhdfs", "swebhdfs").contains(fs.getUri().getScheme());
  }

  /** On HDFS this fails, in one step, if the target is there. */
  boolean renameIfAbsent(String from, String to) throws IOException {
    return at(from, (fs, source) -> fs.rename(source, new Path(to)));
  }

  void remove(String name) throws IOException {
    if (at(name, (fs, path) -> !fs.delete(path, true) && fs.exists(path))) {
      throw new IOException("cannot remove " + name);
    }
  }

  private static boolean isLocal(FileSystem fs) {
    return "file".equals(fs.getUri().getScheme());
  }

  private static java.nio.file.Path local(FileSystem fs, Path path) throws IOException {
    try {
      return Paths.get(fs.makeQualified(path).toUri().getPath());
    } catch (InvalidPathException e) {
      throw new IOException(
          "Java cannot spell the name " + path + " in this locale; set LC_ALL=C.UTF-8", e);
    }
  }
}
