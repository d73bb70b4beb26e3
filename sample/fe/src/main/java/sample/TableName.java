package sample;

import java.util.Locale;

/** The name of a table, in the lower case that the metastore keeps. */
public final class TableName {
  public final String database;
  public final String table;

  /** Parses {@code table} or {@code database.table}. */
  public TableName(String text) {
    String[] parts = text.toLowerCase(Locale.ROOT).split("\\.", -1);
    if (parts.length > 2) throw new IllegalArgumentException("Not a table name: " + text);
    database = parts.length == 2 ? parts[0] : "default";
    table = parts[parts.length - 1];
  }
}
