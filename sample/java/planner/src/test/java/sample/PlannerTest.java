package sample;

import static org.junit.Assert.assertEquals;

import org.junit.Test;

public class PlannerTest {
  @Test
  public void scansInTheTablesDatabase() {
    assertEquals("scan in functional", Planner.plan("functional.birds"));
  }
}
