import java.io.StringReader;
import java.io.StringWriter;
import java.math.BigDecimal;
import java.sql.Array;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.sql.Savepoint;
import java.sql.Statement;
import java.sql.Timestamp;
import java.sql.Types;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.OffsetDateTime;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.UUID;
import org.postgresql.PGConnection;
import org.postgresql.util.PGInterval;
import org.postgresql.util.PGobject;

/** Uses the server through pgjdbc, and exits with 1 if any check fails. */
public final class Jdbc {
  private interface Check {
    void run(Connection c) throws Exception;
  }

  private interface Action {
    void run() throws Exception;
  }

  private static boolean failed;

  public static void main(String[] args) {
    check("", Jdbc::definitions);
    // By default a statement turns to binary at its fifth run.
    for (String options : List.of("", "prepareThreshold=-1", "preferQueryMode=simple")) {
      check(options, Jdbc::types);
    }
    check("", Jdbc::batches);
    check("reWriteBatchedInserts=true", Jdbc::batches);
    check("", Jdbc::errors);
    check("", Jdbc::newColumn);
    check("", Jdbc::session);
    check("", Jdbc::copy);
    check("", Jdbc::fetchSize);
    check("", Jdbc::databaseMetaData);
    check("", Jdbc::resultSetMetaData);
    System.exit(failed ? 1 : 0);
  }

  private static void definitions(Connection c) throws Exception {
    c.setAutoCommit(false);
    run(c, "CREATE STREAM s (n INT); CREATE VIEW total AS SELECT sum(n) FROM s; INSERT INTO s VALUES (1), (2)");
    c.commit();
    expect("3", query(c, "SELECT * FROM total"));
    run(c, "DROP STREAM s CASCADE");
    c.commit();
  }

  private static void types(Connection c) throws Exception {
    Object[] row = {
      1, true, (short) -7, 1L << 62, 1.5f, -2.5e100, new BigDecimal("-12.30"), "it's \\ \u00e9", "abc", new byte[] {0, -1},
      new UUID(1, 2), LocalDate.of(1999, 12, 31), LocalTime.of(23, 59, 1, 500_000), LocalDateTime.of(2025, 1, 31, 9, 0),
      OffsetDateTime.parse("2025-06-01T00:00:00.123456Z"), new PGInterval(1, 2, 3, 4, 5, 6.5),
      object("json", "{\"a\":1}"), object("jsonb", "[1, null]"), new Integer[] {1, null, -3}, new String[] {"a,b", "", "NULL"},
    };
    PreparedStatement insert = c.prepareStatement("INSERT INTO typed VALUES (?" + ", ?".repeat(row.length - 1) + ")");
    PreparedStatement select = c.prepareStatement("SELECT * FROM typed WHERE id = ? AND instant > ?");
    for (int id = 1; id <= 7; id++) {
      row[0] = id;
      for (int i = 0; i < row.length; i++) {
        insert.setObject(i + 1, row[i]);
      }
      expect(1, insert.executeUpdate());
      select.setLong(1, id);
      select.setTimestamp(2, new Timestamp(0));
      ResultSet r = select.executeQuery();
      expect(true, r.next());
      for (int i = 0; i < row.length; i++) {
        Object got = row[i] instanceof java.time.temporal.Temporal || row[i] instanceof Short
            ? r.getObject(i + 1, row[i].getClass()) : r.getObject(i + 1);
        expect(row[i], got instanceof Array array ? array.getArray() : got);
      }
    }
  }

  private static void batches(Connection c) throws Exception {
    PreparedStatement insert = c.prepareStatement("INSERT INTO items (id, price) VALUES (?, ?)");
    for (int id = 0; id < 1000; id++) {
      insert.setInt(1, id);
      insert.setNull(2, Types.NUMERIC);
      insert.addBatch();
    }
    expect(1000, insert.executeBatch().length);
    for (int id : new int[] {1000, 1}) {
      insert.setInt(1, id);
      insert.addBatch();
    }
    fails("23505", insert::executeBatch);
    expect("1000", query(c, "SELECT count(*) FROM items"));

    Statement s = c.createStatement();
    s.executeUpdate("INSERT INTO items (id) VALUES (-1)", Statement.RETURN_GENERATED_KEYS);
    expect("-1 new", text(s.getGeneratedKeys(), "id", "name"));
  }

  private static void errors(Connection c) throws Exception {
    c.setAutoCommit(false);
    run(c, "INSERT INTO items (id) VALUES (1)");
    Savepoint here = c.setSavepoint();
    run(c, "DELETE FROM items");
    fails("22012", () -> run(c, "SELECT 1 / 0"));
    fails("25P02", () -> run(c, "SELECT 1"));
    c.rollback(here);
    c.releaseSavepoint(here);
    c.commit();
    expect("1", query(c, "SELECT id FROM items"));
  }

  private static void newColumn(Connection c) throws Exception {
    run(c, "CREATE TABLE growing (a INT PRIMARY KEY)");
    PreparedStatement s = c.prepareStatement("SELECT * FROM growing");
    for (int columns = 1; columns < 8; columns++) {
      expect(columns, s.executeQuery().getMetaData().getColumnCount());
      run(c, "ALTER TABLE growing ADD COLUMN c" + columns + " INT");
    }
    run(c, "DROP TABLE growing");
  }

  private static void session(Connection c) throws Exception {
    Statement s = c.createStatement();
    s.execute("DROP TABLE IF EXISTS nothing");
    expect("table \"nothing\" does not exist, skipping", s.getWarnings().getMessage());
    s.setQueryTimeout(1);
    fails("57014", () -> s.execute("SELECT * FROM hits EMIT CHANGES"));
    expect(true, c.isValid(60));
    c.setClientInfo("ApplicationName", "shop");
    expect("shop", c.getClientInfo("ApplicationName"));
    c.setSchema("public");
    expect("public", c.getSchema());
    c.setTransactionIsolation(Connection.TRANSACTION_SERIALIZABLE);
    expect(Connection.TRANSACTION_SERIALIZABLE, c.getTransactionIsolation());
    c.setReadOnly(true);
    c.setAutoCommit(false);
    fails("25006", () -> run(c, "DELETE FROM items"));
  }

  private static void copy(Connection c) throws Exception {
    var copier = c.unwrap(PGConnection.class).getCopyAPI();
    expect(1L, copier.copyIn("COPY items FROM STDIN (FORMAT csv)", new StringReader("1,a,2\n")));
    fails("22P02", () -> copier.copyIn("COPY items FROM STDIN (FORMAT csv)", new StringReader("x,a,2\n")));
    var out = new StringWriter();
    copier.copyOut("COPY items TO STDOUT", out);
    expect("1\ta\t2.00\n", out.toString());
  }

  private static void fetchSize(Connection c) throws Exception {
    c.setAutoCommit(false);
    Statement s = c.createStatement();
    s.setFetchSize(2);
    expect("1; 2; 3; 4; 5", text(s.executeQuery("SELECT generate_series(1, 5) AS n"), "n"));
    try (Connection writer = connect("")) {
      run(writer, "INSERT INTO clicks VALUES ('a')");
      try (ResultSet changes = s.executeQuery("SELECT page FROM hits EMIT CHANGES")) {
        for (String page : List.of("a", "aa", "aaa")) {
          expect(true, changes.next());
          expect(page, changes.getString("page"));
          run(writer, "INSERT INTO clicks VALUES ('" + page + "a')");
        }
      }
    }
    c.commit();
  }

  private static void databaseMetaData(Connection c) throws Exception {
    DatabaseMetaData m = c.getMetaData();
    expect(15, m.getDatabaseMajorVersion());
    expect("clicks TABLE null; items TABLE For sale; typed TABLE null; hits VIEW null",
        text(m.getTables(c.getCatalog(), "public", "%", new String[] {"TABLE", "VIEW"}), "TABLE_NAME", "TABLE_TYPE", "REMARKS"));
    expect("id int4 10 NO null; name varchar 20 NO null; price numeric 10 YES In euros",
        text(m.getColumns(null, "public", "items", "%"), "COLUMN_NAME", "TYPE_NAME", "COLUMN_SIZE", "IS_NULLABLE", "REMARKS"));
    expect("id items_pkey", text(m.getPrimaryKeys(null, "public", "items"), "COLUMN_NAME", "PK_NAME"));
    expect("id items_pkey", text(m.getIndexInfo(null, "public", "items", false, true), "COLUMN_NAME", "INDEX_NAME"));
    expect("id", text(m.getBestRowIdentifier(null, "public", "items", 0, true), "COLUMN_NAME"));
    expect("public", text(m.getSchemas(null, "pub%"), "TABLE_SCHEM"));
    expect(c.getCatalog(), text(m.getCatalogs(), "TABLE_CAT"));
    expect(true, text(m.getTypeInfo(), "TYPE_NAME").contains("timestamptz"));
    expect(true, text(m.getTablePrivileges(null, "public", "items"), "PRIVILEGE").contains("SELECT"));
    expect(true, text(m.getColumnPrivileges(null, "public", "items", "id"), "PRIVILEGE").contains("SELECT"));
    expect(true, m.getMaxColumnNameLength() >= 63 && !m.getSQLKeywords().isEmpty());
    expect(Connection.TRANSACTION_READ_COMMITTED, m.getDefaultTransactionIsolation());
    run(c, "CREATE FUNCTION twice(n INT) RETURNS INT RETURN 2 * n");
    expect("twice", text(m.getFunctions(null, "public", "%"), "FUNCTION_NAME"));
    expect("returnValue int4; n int4", text(m.getFunctionColumns(null, "public", "twice", "%"), "COLUMN_NAME", "TYPE_NAME"));
    for (ResultSet none : List.of(m.getImportedKeys(null, "public", "items"), m.getExportedKeys(null, "public", "items"),
        m.getProcedures(null, "public", "%"), m.getUDTs(null, "public", "%", null))) {
      expect(false, none.next());
    }
  }

  private static void resultSetMetaData(Connection c) throws Exception {
    PreparedStatement s = c.prepareStatement("SELECT name AS label, price, id + 1 FROM items WHERE id = ?");
    expect("int4", s.getParameterMetaData().getParameterTypeName(1));
    ResultSetMetaData m = s.getMetaData();
    List<String> columns = new ArrayList<>();
    for (int i = 1; i <= m.getColumnCount(); i++) {
      columns.add(List.of(m.getColumnLabel(i), m.getTableName(i), m.getColumnTypeName(i), m.getPrecision(i), m.isNullable(i),
          m.isAutoIncrement(i)).toString());
    }
    expect(List.of("[label, items, varchar, 20, 0, false]", "[price, items, numeric, 10, 1, false]", "[?column?, , int4, 10, 2, false]"),
        columns);

    run(c, "INSERT INTO items (id) VALUES (1)");
    ResultSet r = c.createStatement(ResultSet.TYPE_FORWARD_ONLY, ResultSet.CONCUR_UPDATABLE).executeQuery("SELECT * FROM items");
    r.next();
    r.updateString("name", "changed");
    r.updateRow();
    expect("changed", query(c, "SELECT name FROM items"));
  }

  private static Connection connect(String options) throws SQLException {
    return DriverManager.getConnection(System.getenv("JDBC_URL") + "&" + options);
  }

  private static void check(String options, Check check) {
    try (Connection c = connect(options)) {
      run(c, "TRUNCATE typed; TRUNCATE items");
      check.run(c);
    } catch (Exception | AssertionError e) {
      failed = true;
      System.err.println("With the options '" + options + "':");
      e.printStackTrace();
    }
  }

  private static void run(Connection c, String sql) throws SQLException {
    try (Statement s = c.createStatement()) {
      s.execute(sql);
    }
  }

  private static String query(Connection c, String sql) throws SQLException {
    ResultSet r = c.createStatement().executeQuery(sql);
    return text(r, r.getMetaData().getColumnLabel(1));
  }

  private static String text(ResultSet r, String... columns) throws SQLException {
    List<String> rows = new ArrayList<>();
    while (r.next()) {
      List<String> values = new ArrayList<>();
      for (String column : columns) {
        values.add(r.getString(column));
      }
      rows.add(String.join(" ", values));
    }
    return String.join("; ", rows);
  }

  private static PGobject object(String type, String value) throws SQLException {
    var object = new PGobject();
    object.setType(type);
    object.setValue(value);
    return object;
  }

  private static void expect(Object want, Object got) {
    if (!Objects.deepEquals(want, got)) {
      throw new AssertionError("wanted and got " + Arrays.deepToString(new Object[] {want, got}));
    }
  }

  private static void fails(String state, Action action) throws Exception {
    try {
      action.run();
    } catch (SQLException e) {
      expect(state, e.getSQLState());
      return;
    }
    throw new AssertionError("wanted the error " + state);
  }
}
