package org.gridwright.internal;

import java.io.IOException;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.FSDataOutputStreamBuilder;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;

/** What a commit needs of S3A. Its classes may be missing, so none is named here. */
final class S3a {
  private static final String PACKAGE = "org.apache.hadoop.fs.s3a.";
  private static final String IF_ABSENT = "fs.option.create.conditional.overwrite";

  private S3a() {}

  static boolean is(FileSystem fs) {
    return fs.getClass().getName().startsWith(PACKAGE);
  }

  /** It can from Hadoop 3.4.2 on, unless that is turned off. */
  static boolean canCreateIfAbsent(FileSystem fs, Path path) throws IOException {
    return fs.hasPathCapability(path, IF_ABSENT);
  }

  /** If the name is taken, its {@code close} fails with an error that {@link #isTaken} knows. */
  static FSDataOutputStream createIfAbsent(FileSystem fs, Path path) throws IOException {
    FSDataOutputStreamBuilder<?, ?> file = fs.createFile(path);
    return file.overwrite(true).recursive().must(IF_ABSENT, true).build();
  }

  static boolean isTaken(IOException error) {
    return error.getClass().getName().equals(PACKAGE + "RemoteFileChangedException");
  }

  /** Returns its settings, as keys and values in turn, with the keys that it signs with now. */
  static String[] settings(FileSystem fs) throws IOException {
    List<String> all = new ArrayList<>();
    fs.getConf()
        .getPropsWithPrefix("fs.s3a.")
        .forEach((name, value) -> all.addAll(Arrays.asList("fs.s3a." + name, value)));
    String own = "fs.s3a.bucket." + fs.getUri().getHost() + ".";
    try {
      Object providers = fs.getClass().getMethod("shareCredentials", String.class).invoke(fs, "");
      Object keys = call(providers, "resolveCredentials", "getCredentials");
      ((AutoCloseable) providers).close();
      String[][] getters = {
        {"access.key", "accessKeyId", "getAWSAccessKeyId"},
        {"secret.key", "secretAccessKey", "getAWSSecretKey"},
        {"session.token", "sessionToken", "getSessionToken"}
      };
      for (String[] getter : getters) {
        Object value = call(keys, getter[1], getter[2]);
        all.addAll(Arrays.asList(own + getter[0], value == null ? "" : value.toString()));
      }
    } catch (Exception e) {
      throw new IOException(
          "cannot get the credentials of " + fs.getUri(),
          e instanceof InvocationTargetException ? e.getCause() : e);
    }
    return all.toArray(new String[0]);
  }

  /** Calls the method by its name in AWS's second SDK or its first. Returns null without one. */
  private static Object call(Object target, String... names) throws ReflectiveOperationException {
    for (Method method : target.getClass().getMethods()) {
      if (method.getParameterCount() == 0 && Arrays.asList(names).contains(method.getName())) {
        // The class that has it may be private to the SDK.
        method.setAccessible(true);
        return method.invoke(target);
      }
    }
    return null;
  }
}
