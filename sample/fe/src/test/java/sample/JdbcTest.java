package sample;

import static org.junit.Assert.assertEquals;

import java.sql.SQLException;
import java.util.Optional;
import org.junit.Test;
import org.junit.runner.RunWith;
import org.junit.runners.Parameterized;

/** Needs the minicluster, with the data loaded. */
@RunWith(Parameterized.class)
public class JdbcTest {
  @Parameterized.Parameter public String table;

  @Parameterized.Parameters
  public static String[] spellings() {
    return new String[] {"functional.birds", "functional.Birds"};
  }

  @Test
  public void testLoadedTableIsInTheWarehouse() throws SQLException {
    assertEquals(
        Optional.of(System.getenv("DEFAULT_FS") + "/test-warehouse/functional.db/birds"),
        new MetastoreDatabase().location(new TableName(table)));
  }
}
