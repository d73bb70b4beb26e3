package sample;

/** Prints the database of a table. It uses two other modules, as Impala's smaller ones do. */
public final class DatabaseOf {
  public static void main(String[] args) {
    System.out.println(args.length == 1 ? new TableName(args[0]).database : Messages.USAGE);
  }
}
