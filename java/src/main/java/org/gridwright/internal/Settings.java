package org.gridwright.internal;

import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.gridwright.Rectangle;

/** A job's settings, passed to the engine unread. */
public final class Settings {
  public static final String PREFIX = "gridwright.";
  public static final String CELLS = PREFIX + "internal.cells";
  public static final String PARTITIONING = PREFIX + "internal.partitioning";

  private final Map<String, String> values = new HashMap<>();

  Settings(Configuration conf) {
    // SpatialHadoop's own keys. Its `shape` may also name a Java class, which the engine cannot
    // use.
    with("sindex", conf.get("sindex"));
    with("rect", conf.get("rect"));
    with("shape", conf.get("shape", ".").contains(".") ? null : conf.get("shape"));
    values.putAll(conf.getPropsWithPrefix(PREFIX));
  }

  /** Sets a value, unless it is null. */
  Settings with(String name, String value) {
    if (value != null) {
      values.put(name, value);
    }
    return this;
  }

  String[] toArray() {
    return values.entrySet().stream()
        .flatMap(it -> Stream.of(it.getKey(), it.getValue()))
        .toArray(String[]::new);
  }

  /** Refuses a writer's settings if they are wrong. */
  public static void checkWriter(Configuration conf) throws IOException {
    Native.checkSettings(new HadoopStorage(conf), new Settings(conf).toArray());
  }

  public static void setWindow(Configuration conf, Rectangle window) {
    conf.set(PREFIX + "rect", new Rectangle(window).toString());
  }
}
