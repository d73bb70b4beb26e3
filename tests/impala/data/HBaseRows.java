import org.apache.hadoop.hbase.HBaseConfiguration;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.*;
import org.apache.hadoop.hbase.util.Bytes;

/** Carries out each argument on the table `rows`: create, +KEY, -KEY, flush or scan. */
class HBaseRows {
  public static void main(String[] actions) throws Exception {
    TableName name = TableName.valueOf("rows");
    byte[] family = Bytes.toBytes("d");
    try (Connection connection = ConnectionFactory.createConnection(HBaseConfiguration.create())) {
      Table table = connection.getTable(name);
      for (String action : actions) {
        byte[] key = Bytes.toBytes(action.substring(1));
        if (action.equals("create")) {
          connection.getAdmin().createTable(TableDescriptorBuilder.newBuilder(name)
              .setColumnFamily(ColumnFamilyDescriptorBuilder.of(family)).build());
        } else if (action.equals("flush")) {
          connection.getAdmin().flush(name);
        } else if (action.equals("scan")) {
          for (Result row : table.getScanner(family)) {
            System.out.println("hbase " + Bytes.toString(row.getRow()));
          }
        } else if (action.startsWith("+")) {
          table.put(new Put(key).addColumn(family, family, key));
        } else {
          table.delete(new Delete(key));
        }
      }
    }
  }
}
