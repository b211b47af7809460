package org.gridwright;

import java.io.IOException;
import java.util.Arrays;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.Text;
import org.gridwright.internal.HadoopStorage;
import org.gridwright.internal.Native;
import org.gridwright.internal.Settings;

/** Keeps a job's cells in its configuration. */
public final class SpatialSite {
  /** The key that names the kind of index. Its default is {@code heap}. */
  public static final String SINDEX = "sindex";

  private SpatialSite() {}

  /** Sets the cells that the job's {@code GridOutputFormat} writes; null means none. */
  public static void setCells(Configuration conf, CellInfo[] cells) {
    conf.set(Settings.CELLS, format(cells));
    conf.unset(Settings.PARTITIONING);
  }

  /**
   * Sets the cells and the kind of a plan from {@code gridwright plan}, or of an index.
   *
   * <pre>{@code
   * SpatialSite.setPlan(conf, new Path("/plans/roads.json"));
   * }</pre>
   *
   * <p>They are copied into the configuration, so the path may change or go afterwards.
   */
  public static void setPlan(Configuration conf, Path path) throws IOException {
    String[] saved = Native.savedCells(new HadoopStorage(conf), path.toString());
    conf.set(SINDEX, saved[0]);
    setCells(conf, parse(Arrays.copyOfRange(saved, 2, saved.length)));
    conf.set(Settings.PARTITIONING, saved[1]);
  }

  /** Returns the job's cells, or null if it has none. */
  public static CellInfo[] getCells(Configuration conf) {
    String cells = conf.get(Settings.CELLS, "");
    return cells.isEmpty() ? null : parse(cells.split(";", -1));
  }

  static String format(CellInfo[] cells) {
    Stream<CellInfo> all = cells == null ? Stream.empty() : Arrays.stream(cells);
    return all.map(cell -> new CellInfo(cell.cellId, cell).toString())
        .collect(Collectors.joining(";"));
  }

  static CellInfo[] parse(String[] lines) {
    CellInfo[] cells = new CellInfo[lines.length];
    for (int at = 0; at < lines.length; at++) {
      cells[at] = new CellInfo();
      cells[at].fromText(new Text(lines[at]));
    }
    return cells;
  }
}
