import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;

/**
 * An SQL job with natural costs: it joins clicks to their pages, and counts visitors in windows.
 * {@code records} is the number of clicks.
 */
public final class WindowedSql {
    private WindowedSql() {
    }

    /** Runs the job. */
    public static void main(String[] arguments) throws Exception {
        Options options = new Options(arguments);
        int records = options.number("records", 400_000);
        StreamExecutionEnvironment flink = options.environment().setParallelism(2);
        StreamTableEnvironment tables = StreamTableEnvironment.create(flink);
        tables.getConfig().set("pipeline.name", "WindowedSql");
        tables.executeSql("CREATE TABLE clicks"
                + " (page INT, visitor INT, url STRING, seen AS PROCTIME())"
                + " WITH ('connector' = 'datagen', 'rows-per-second' = '1000000000',"
                + " 'number-of-rows' = '" + records + "', 'fields.url.length' = '40',"
                + " 'fields.page.min' = '1', 'fields.page.max' = '1000',"
                + " 'fields.visitor.min' = '1', 'fields.visitor.max' = '100000')");
        tables.executeSql("CREATE TABLE pages (id INT, title STRING) WITH ('connector' = 'datagen',"
                + " 'fields.id.kind' = 'sequence', 'fields.id.start' = '1',"
                + " 'fields.id.end' = '1000')");
        tables.executeSql("CREATE TABLE visits (title STRING, until_time TIMESTAMP(3),"
                + " visitors BIGINT, digest STRING) WITH ('connector' = 'blackhole')");
        tables.executeSql("INSERT INTO visits SELECT title, window_end, visitors, digest FROM"
                + " (SELECT page, window_end, COUNT(DISTINCT visitor) AS visitors,"
                + " MAX(SHA256(url)) AS digest"
                + " FROM TABLE(TUMBLE(TABLE clicks, DESCRIPTOR(seen), INTERVAL '1' SECOND))"
                + " GROUP BY page, window_start, window_end) JOIN pages ON page = id").await();
    }
}
