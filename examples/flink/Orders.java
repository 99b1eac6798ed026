import java.util.stream.IntStream;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.functions.RichMapFunction;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.connector.source.util.ratelimit.RateLimiterStrategy;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.connector.datagen.source.DataGeneratorSource;
import org.apache.flink.runtime.state.FunctionInitializationContext;
import org.apache.flink.runtime.state.FunctionSnapshotContext;
import org.apache.flink.runtime.state.KeyGroupRangeAssignment;
import org.apache.flink.streaming.api.checkpoint.CheckpointedFunction;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;

/**
 * A job whose bottleneck its arguments choose. It has three chains:
 *
 * <pre>
 * Source → Parse  ⇒  Enrich → Format  ⇒ keyBy ⇒  Count → Sink
 * </pre>
 *
 * <ul>
 *   <li>{@code parse}, {@code enrich}, {@code format}, {@code count}: microseconds for each record
 *   <li>{@code keys}: {@code even}, {@code hot}, or {@code moving} for a hot key that changes
 *   <li>{@code records}, {@code bytes}, and {@code rate} in records a second
 *   <li>{@code snapshot}: milliseconds that the last subtask of Count takes for its second snapshot
 *   <li>{@code names}: {@code default} calls the first three steps Map, as Flink would
 *   <li>{@code fail}: the order at which Count fails once
 * </ul>
 */
public final class Orders {
    private static final int COUNTERS = 4;
    private static final int KEY_GROUPS = 128;
    private static final TypeInformation<Tuple2<Long, byte[]>> ORDER =
            Types.TUPLE(Types.LONG, Types.PRIMITIVE_ARRAY(Types.BYTE));

    /** An operator that only takes time. */
    private static class Step extends RichMapFunction<Tuple2<Long, byte[]>, Tuple2<Long, byte[]>> {
        private static final long serialVersionUID = 1;

        private final Cost cost;

        Step(int micros) {
            cost = new Cost(micros);
        }

        @Override
        public Tuple2<Long, byte[]> map(Tuple2<Long, byte[]> order) {
            cost.pay();
            return order;
        }
    }

    /** A step that can also fail, or be slow to take a snapshot. */
    private static final class Count extends Step implements CheckpointedFunction {
        private static final long serialVersionUID = 1;

        private final int snapshotMs;
        private final long failAt;
        private int snapshots;

        Count(int micros, int snapshotMs, long failAt) {
            super(micros);
            this.snapshotMs = snapshotMs;
            this.failAt = failAt;
        }

        @Override
        public Tuple2<Long, byte[]> map(Tuple2<Long, byte[]> order) {
            if (order.f0 == failAt && getRuntimeContext().getTaskInfo().getAttemptNumber() == 0) {
                throw new IllegalStateException("Count fails, as it was asked to");
            }
            return super.map(order);
        }

        @Override
        public void snapshotState(FunctionSnapshotContext context) throws InterruptedException {
            int subtask = getRuntimeContext().getTaskInfo().getIndexOfThisSubtask();
            if (++snapshots == 2 && subtask == COUNTERS - 1) {
                Thread.sleep(snapshotMs);
            }
        }

        @Override
        public void initializeState(FunctionInitializationContext context) {
        }
    }

    private Orders() {
    }

    /** Runs the job, and prints how long Flink says that it took. */
    public static void main(String[] arguments) throws Exception {
        Options options = new Options(arguments);
        int records = options.number("records", 6000);
        int bytes = options.number("bytes", 4000);
        int rate = options.number("rate", 0);
        String keys = options.text("keys", "even");
        Step parse = new Step(options.number("parse", 0));
        Step enrich = new Step(options.number("enrich", 0));
        Step format = new Step(options.number("format", 0));
        Step count = new Count(options.number("count", 0), options.number("snapshot", 0),
                options.number("fail", -1));
        boolean isNamed = !options.text("names", "own").equals("default");
        int[] keyOf = IntStream.range(0, COUNTERS).map(Orders::keyOfSubtask).toArray();

        StreamExecutionEnvironment flink = options.environment().setMaxParallelism(KEY_GROUPS);
        var source = new DataGeneratorSource<>(id -> Tuple2.of(id, new byte[bytes]), records,
                rate == 0 ? RateLimiterStrategy.noOp() : RateLimiterStrategy.perSecond(rate),
                ORDER);
        flink.fromSource(source, WatermarkStrategy.noWatermarks(), "Orders").setParallelism(1)
                .map(parse).name(isNamed ? "Parse" : "Map").setParallelism(1)
                .map(enrich).name(isNamed ? "Enrich" : "Map").setParallelism(2)
                .map(format).name(isNamed ? "Format" : "Map").setParallelism(2)
                .keyBy(order -> keyOf[counter(keys, order.f0, records)], Types.INT)
                .map(count).name("Count").setParallelism(COUNTERS)
                .sinkTo(new DiscardingSink<>()).name("Sink").setParallelism(COUNTERS);
        System.err.println("Orders took " + flink.execute("Orders").getNetRuntime() + " ms");
    }

    /** The subtask of Count that gets an order. A hot key has seven orders in eight. */
    private static int counter(String keys, long order, long records) {
        if (keys.equals("even")) {
            return (int) (order / 2 % COUNTERS);
        } else if (order / 2 % 8 == 0) {
            return (int) (order / 16 % COUNTERS);
        }
        return keys.equals("hot") ? 1 : (int) (order * COUNTERS / records);
    }

    private static int keyOfSubtask(int subtask) {
        int key = 0;
        while (KeyGroupRangeAssignment.assignKeyToParallelOperator(key, KEY_GROUPS, COUNTERS)
                != subtask) {
            key++;
        }
        return key;
    }
}
