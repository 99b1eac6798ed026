package tautline.flink.job;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.metrics.Counter;
import org.apache.flink.runtime.execution.Environment;
import org.apache.flink.runtime.jobgraph.OperatorID;
import org.apache.flink.streaming.api.graph.NonChainedOutput;
import org.apache.flink.streaming.api.graph.StreamConfig;
import org.apache.flink.streaming.api.graph.StreamEdge;
import org.apache.flink.streaming.api.operators.StreamOperator;
import org.apache.flink.streaming.runtime.tasks.OperatorChain;
import tautline.flink.output.Facts;

/**
 * The operators that one subtask runs, and which of them has the thread.
 *
 * <p>Reading the clock for each record would cost more than a cheap operator does. So a record that
 * passes from one operator to the next only stores a number, which the {@link Sampler} looks at.
 */
public final class Chain {
    /** One operator of the chain. */
    public static final class Operator {
        final long id;
        final String name;
        private final Chain chain;
        private final int index;
        /** The index of the operator that calls this one. */
        private int caller;
        private Counter records;
        private long reported;

        private Operator(Chain chain, StreamConfig config, Plan plan) {
            this.chain = chain;
            id = config.getVertexID();
            name = plan.name(config);
            index = chain.operators.size();
        }

        /** Notes that the operator has been handed a record or a watermark. */
        public void enter() {
            RUNNING.setOpaque(chain, index);
        }

        /** Notes that it has returned to its caller. */
        public void leave() {
            RUNNING.setOpaque(chain, caller);
        }

        /** The records that it has handled since the previous call, by Flink's own count. */
        long takeRecords() {
            long more = records == null ? 0 : records.getCount() - reported;
            reported += more;
            return more;
        }
    }

    /** An opaque store costs no more than a plain one, but the compiler may not remove it. */
    private static final VarHandle RUNNING = findRunning();

    /** The head comes first. */
    final List<Operator> operators = new ArrayList<>();
    /** The operators' names, and the channels that leave them. */
    final List<Map<String, Object>> facts = new ArrayList<>();

    private final Map<OperatorID, Operator> byFlinkId = new HashMap<>();
    private int running;

    Chain(StreamConfig head, Environment environment, Plan plan) {
        ClassLoader loader = environment.getUserCodeClassLoader().asClassLoader();
        List<StreamConfig> configs = new ArrayList<>(List.of(head));
        head.getTransitiveChainedTaskConfigs(loader).forEach((id, config) -> {
            if (!id.equals(head.getVertexID())) {
                configs.add(config);
            }
        });
        Map<Long, Operator> byId = new HashMap<>();
        for (StreamConfig config : configs) {
            Operator operator = new Operator(this, config, plan);
            operators.add(operator);
            byId.put(operator.id, operator);
            byFlinkId.put(config.getOperatorID(), operator);
            facts.add(Names.operator(operator.id, operator.name));
        }
        for (Operator operator : operators) {
            StreamConfig config = configs.get(operator.index);
            for (StreamEdge edge : config.getChainedOutputs(loader)) {
                Operator next = byId.get((long) edge.getTargetId());
                next.caller = operator.index;
                addChannel(plan.chainedChannel(next.id), operator.id, next.id);
            }
            for (NonChainedOutput output : config.getOperatorNonChainedOutputs(loader)) {
                Plan.Edge edge = plan.edge(output.getDataSetId());
                long channel = plan.channel(edge, environment.getExecutionId());
                addChannel(channel, operator.id, edge.consumer.head);
            }
        }
    }

    Operator head() {
        return operators.get(0);
    }

    /** The operator that has the thread, or had it a moment ago. Any thread may ask. */
    Operator running() {
        return operators.get((int) RUNNING.getOpaque(this));
    }

    /** The entry for one of Flink's operators. Anything else counts as part of the head. */
    Operator find(Object operator) {
        return operator instanceof StreamOperator
                ? byFlinkId.getOrDefault(((StreamOperator<?>) operator).getOperatorID(), head())
                : head();
    }

    /** Finds Flink's counts of the records that each operator has read, or a source has written. */
    void findCounters(OperatorChain<?, ?> built, boolean headIsSource) {
        built.getAllOperators().forEach(wrapper -> {
            StreamOperator<?> real = wrapper.getStreamOperator();
            Operator operator = byFlinkId.get(real.getOperatorID());
            if (operator != null && real.getMetricGroup() != null) {
                var metrics = real.getMetricGroup().getIOMetricGroup();
                operator.records = headIsSource && operator == head()
                        ? metrics.getNumRecordsOutCounter() : metrics.getNumRecordsInCounter();
            }
        });
    }

    private void addChannel(long id, long from, long to) {
        facts.add(Facts.of("channel", "channel_id", id, "from", from, "to", to));
    }

    private static VarHandle findRunning() {
        try {
            return MethodHandles.lookup().findVarHandle(Chain.class, "running", int.class);
        } catch (ReflectiveOperationException error) {
            throw new IllegalStateException(error);
        }
    }
}
