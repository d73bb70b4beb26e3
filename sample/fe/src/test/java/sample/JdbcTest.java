package sample;

import static org.junit.Assert.assertEquals;

import java.sql.SQLException;
import java.util.Optional;
import org.junit.Test;

/** Needs the minicluster, with the data loaded. */
public class JdbcTest {
  @Test
  public void testLoadedTableIsInTheWarehouse() throws SQLException {
    assertEquals(
        Optional.of(System.getenv("DEFAULT_FS") + "/test-warehouse/functional.db/birds"),
        new MetastoreDatabase().location(new TableName("functional.birds")));
  }
}
