package sample;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;

import org.junit.Test;

public class TableNameTest {
  @Test
  public void testDefaultDatabase() {
    assertEquals("default", new TableName("Birds").database);
    assertEquals("birds", new TableName("Birds").table);
  }

  @Test
  public void testTooManyParts() {
    assertThrows(IllegalArgumentException.class, () -> new TableName("a.b.c"));
  }
}
