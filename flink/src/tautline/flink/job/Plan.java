package tautline.flink.job;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.util.Base64;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import org.apache.flink.runtime.executiongraph.ExecutionAttemptID;
import org.apache.flink.runtime.io.network.partition.ResultPartitionID;
import org.apache.flink.runtime.jobgraph.DistributionPattern;
import org.apache.flink.runtime.jobgraph.IntermediateDataSetID;
import org.apache.flink.runtime.jobgraph.JobEdge;
import org.apache.flink.runtime.jobgraph.JobGraph;
import org.apache.flink.runtime.jobgraph.JobVertex;
import org.apache.flink.streaming.api.graph.StreamConfig;

/**
 * The numbers of a job's workers, operators and channels, on which all its processes must agree.
 *
 * <p>A task manager sees only its own subtasks, so the job manager describes the whole job. The
 * subtasks are numbered from the sources to the sinks, and the job manager comes last.
 */
final class Plan {
    /** A chain of operators, which runs as {@code parallelism} subtasks. */
    static final class Vertex {
        int firstWorker;
        int parallelism;
        /** The id of the chain's first operator. */
        int head;
    }

    /** The exchange from one chain to another. */
    static final class Edge {
        int number;
        Vertex producer;
        Vertex consumer;
        boolean isPointwise;
        boolean isBroadcast;

        /** The worker that reads a producer's first subpartition. The others follow in order. */
        int firstConsumer(int subtask) {
            long from = producer.parallelism;
            long to = consumer.parallelism;
            // This inverts the ranges that Flink gives the consumers of a pointwise edge.
            long index = from >= to
                    ? ((subtask + 1) * to - 1) / from : (subtask * to + from - 1) / from;
            return consumer.firstWorker + (isPointwise ? (int) index : 0);
        }
    }

    /** The key under which the description travels in the job's configuration. */
    static final String KEY = "tautline.plan";

    private static final long BARRIERS = 1L << 62;
    private static final long ACKNOWLEDGEMENTS = 1L << 40;
    private static final long CHAINED = 1L << 32;

    final String name;
    final boolean hasCheckpoints;
    final int subtasks;

    /** A power of ten above every id that Flink has given an operator. */
    private final long stride;
    private final Map<String, Vertex> vertices = new HashMap<>();
    private final Map<String, Edge> edges = new HashMap<>();
    /** The names that several operators have, such as Flink's default {@code Map}. */
    private final Set<String> sharedNames = new HashSet<>();

    /** Reads what {@link #describe} wrote. */
    Plan(String description) throws IOException {
        var bytes = new ByteArrayInputStream(Base64.getDecoder().decode(description));
        var in = new DataInputStream(bytes);
        name = in.readUTF();
        hasCheckpoints = in.readBoolean();
        int workers = 0;
        long power = 100;
        for (int left = in.readInt(); left > 0; left--) {
            Vertex vertex = new Vertex();
            vertices.put(in.readUTF(), vertex);
            vertex.firstWorker = workers;
            vertex.parallelism = in.readInt();
            vertex.head = in.readInt();
            workers += vertex.parallelism;
            int greatestId = in.readInt();
            while (power <= greatestId) {
                power *= 10;
            }
            for (int inputs = in.readInt(); inputs > 0; inputs--) {
                Edge edge = new Edge();
                edge.number = edges.size();
                edges.put(in.readUTF(), edge);
                edge.producer = vertices.get(in.readUTF());
                edge.consumer = vertex;
                edge.isPointwise = in.readBoolean();
                edge.isBroadcast = in.readBoolean();
            }
        }
        for (int left = in.readInt(); left > 0; left--) {
            sharedNames.add(in.readUTF());
        }
        subtasks = workers;
        stride = power;
    }

    /** Describes a job as text. */
    static String describe(JobGraph job) throws IOException {
        var bytes = new ByteArrayOutputStream();
        var out = new DataOutputStream(bytes);
        out.writeUTF(Names.shorten(job.getName(), Names.LONGEST));
        out.writeBoolean(job.isCheckpointingEnabled());
        Map<Integer, StreamConfig> operators = new HashMap<>();
        out.writeInt(job.getNumberOfVertices());
        for (JobVertex vertex : job.getVerticesSortedTopologicallyFromSources()) {
            StreamConfig head = new StreamConfig(vertex.getConfiguration());
            var chained = head.getTransitiveChainedTaskConfigs(Plan.class.getClassLoader());
            operators.putAll(chained);
            operators.put(head.getVertexID(), head);
            out.writeUTF(vertex.getID().toString());
            out.writeInt(vertex.getParallelism());
            out.writeInt(head.getVertexID());
            out.writeInt(chained.keySet().stream().reduce(head.getVertexID(), Math::max));
            out.writeInt(vertex.getInputs().size());
            for (JobEdge edge : vertex.getInputs()) {
                out.writeUTF(edge.getSourceId().toString());
                out.writeUTF(edge.getSource().getProducer().getID().toString());
                out.writeBoolean(edge.getDistributionPattern() == DistributionPattern.POINTWISE);
                out.writeBoolean(edge.isBroadcast());
            }
        }
        Set<String> seen = new HashSet<>();
        Set<String> shared = new HashSet<>();
        for (StreamConfig operator : operators.values()) {
            if (!seen.add(ownName(operator))) {
                shared.add(ownName(operator));
            }
        }
        out.writeInt(shared.size());
        for (String sharedName : shared) {
            out.writeUTF(sharedName);
        }
        return Base64.getEncoder().encodeToString(bytes.toByteArray());
    }

    /** An operator's name. One that others have too ends in its id, as Flink's SQL names do. */
    String name(StreamConfig operator) {
        String own = ownName(operator);
        return sharedNames.contains(own) ? own + "[" + operator.getVertexID() + "]" : own;
    }

    private static String ownName(StreamConfig operator) {
        return Names.shorten(String.valueOf(operator.getOperatorName()), Names.LONGEST);
    }

    /** The job manager has a timeline only if there are checkpoints for it to complete. */
    int workers() {
        return subtasks + (hasCheckpoints ? 1 : 0);
    }

    int jobManager() {
        return subtasks;
    }

    int worker(ExecutionAttemptID attempt) {
        return vertex(attempt).firstWorker + attempt.getSubtaskIndex();
    }

    Vertex vertex(ExecutionAttemptID attempt) {
        return vertices.get(attempt.getJobVertexId().toString());
    }

    /** The edge that carries the intermediate data set with this id. */
    Edge edge(IntermediateDataSetID dataSet) {
        return edges.get(dataSet.toString());
    }

    Edge edge(ResultPartitionID partition) {
        return edge(partition.getPartitionId().getIntermediateDataSetID());
    }

    long channel(ResultPartitionID partition) {
        return channel(edge(partition), partition.getProducerId());
    }

    /** Each attempt has channels of its own, since it counts its bytes from zero. */
    long channel(Edge edge, ExecutionAttemptID producer) {
        return (long) producer.getAttemptNumber() * edges.size() + edge.number;
    }

    /**
     * The channel of one producer's barrier. Each barrier has a channel of its own, so that a
     * consumer can close it in place of logging a receipt.
     */
    long barrier(long channel, int producer, long checkpoint) {
        return BARRIERS + ((channel * subtasks + producer) << Integer.SIZE) + checkpoint;
    }

    /** The channel within a chain that leads to this operator. It carries no messages. */
    long chainedChannel(long operator) {
        return CHAINED + operator;
    }

    /** The channel on which an attempt acknowledges checkpoints. */
    long acknowledgements(ExecutionAttemptID attempt) {
        return ACKNOWLEDGEMENTS + (long) attempt.getAttemptNumber() * subtasks + worker(attempt);
    }

    /** The id that an operator's snapshots are charged to. */
    long snapshot(long operator) {
        return stride + operator;
    }

    /** The id that the start of a chain is charged to. */
    long startUp(long head) {
        return 2 * stride + head;
    }

    long id(Names.Builtin builtin) {
        return 3 * stride + builtin.ordinal();
    }
}
