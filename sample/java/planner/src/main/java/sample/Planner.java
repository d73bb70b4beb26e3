package sample;

public final class Planner {
  public static String plan(String table) {
    return "scan in " + new TableName(table).database;
  }
}
