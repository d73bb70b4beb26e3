package sample;

import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.Optional;
import org.postgresql.ds.PGSimpleDataSource;

/** Looks tables up in the PostgreSQL database behind the Hive Metastore. */
public final class MetastoreDatabase {
  private static final String LOCATION =
      "SELECT \"LOCATION\" FROM \"TBLS\" JOIN \"DBS\" USING (\"DB_ID\") JOIN \"SDS\" USING (\"SD_ID\")"
          + " WHERE \"NAME\" = ? AND \"TBL_NAME\" = ?";

  private final PGSimpleDataSource source = new PGSimpleDataSource();

  public MetastoreDatabase() {
    source.setPortNumbers(new int[] {Integer.parseInt(System.getenv("PGPORT"))});
    source.setDatabaseName(System.getenv("METASTORE_DB"));
  }

  public Optional<String> location(TableName name) throws SQLException {
    try (Connection connection = source.getConnection("hiveuser", "password");
        PreparedStatement statement = connection.prepareStatement(LOCATION)) {
      statement.setString(1, name.database);
      statement.setString(2, name.table);
      ResultSet rows = statement.executeQuery();
      return rows.next() ? Optional.of(rows.getString(1)) : Optional.empty();
    }
  }
}
