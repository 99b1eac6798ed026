package tautline.flink.hooks;

import java.util.function.Consumer;
import org.apache.flink.api.common.JobID;
import org.apache.flink.runtime.checkpoint.CheckpointMetaData;
import org.apache.flink.runtime.checkpoint.PendingCheckpoint;
import org.apache.flink.runtime.event.AbstractEvent;
import org.apache.flink.runtime.executiongraph.ExecutionAttemptID;
import org.apache.flink.runtime.io.network.buffer.Buffer;
import org.apache.flink.runtime.io.network.buffer.BufferConsumer;
import org.apache.flink.runtime.io.network.partition.consumer.BufferOrEvent;
import org.apache.flink.runtime.io.network.partition.consumer.InputChannel;
import org.apache.flink.runtime.jobgraph.JobGraph;
import org.apache.flink.runtime.messages.checkpoint.AcknowledgeCheckpoint;
import org.apache.flink.runtime.scheduler.ExecutionGraphInfo;
import org.apache.flink.streaming.runtime.tasks.StreamTask;
import tautline.flink.job.Chain;
import tautline.flink.job.Inlet;
import tautline.flink.job.JobManager;
import tautline.flink.job.Outlet;
import tautline.flink.job.Partition;
import tautline.flink.job.Recorder;
import tautline.flink.job.Subtask;
import tautline.flink.job.Tagged;

/**
 * The methods that Flink calls, at the places that {@link Places} lists.
 *
 * <p>Each only passes the call on. Flink's types appear only inside {@link #guard}, so that not
 * even a class that is missing from some release can throw into the job.
 */
public final class Hooks {
    /** A hook's work. */
    private interface Body {
        void run() throws Exception;
    }

    /** The priority with which a task waits for any mail. An operator that yields has its own. */
    private static final int ANY_MAIL = -1;

    private Hooks() {
    }

    // These two run for every record, and cannot fail.

    public static void enterOperator(Object operator) {
        if (operator != null) {
            ((Chain.Operator) operator).enter();
        }
    }

    public static void leaveOperator(Object operator) {
        if (operator != null) {
            ((Chain.Operator) operator).leave();
        }
    }

    // Jobs and subtasks.

    public static void planJob(Object graph) {
        guard(() -> JobManager.plan((JobGraph) graph));
    }

    public static void endJob(Object info) {
        guard(() -> JobManager.end(((ExecutionGraphInfo) info).getJobId()));
    }

    public static void startSubtask(Object task) {
        guard(() -> Subtask.start((StreamTask<?, ?>) task));
    }

    public static void chain(Object output, Object operator) {
        onSubtask(subtask -> Tagged.attach(output, subtask.operator(operator)));
    }

    public static void runSubtask(Object task) {
        onSubtask(subtask -> subtask.run((StreamTask<?, ?>) task));
    }

    public static void endSubtask() {
        onSubtask(Subtask::end);
    }

    public static void awaitMail(int priority) {
        if (priority == ANY_MAIL) {
            onSubtask(Subtask::awaitMail);
        }
    }

    public static void gotMail(int priority) {
        if (priority == ANY_MAIL) {
            onSubtask(Subtask::gotMail);
        }
    }

    // Data.

    public static void addBuffer(Object outlet, Object buffer) {
        ifTagged(outlet, () -> ((Outlet) outlet).add((BufferConsumer) buffer));
    }

    public static void flush(Object outlet) {
        ifTagged(outlet, () -> ((Outlet) outlet).flush());
    }

    public static void sliceBuffer(Object slice, Object outlet) {
        ifTagged(outlet, () -> ((Outlet) outlet).slice((Buffer) slice));
    }

    public static void broadcastEvent(Object partition, Object event) {
        ifTagged(partition, () -> ((Partition) partition).broadcast((AbstractEvent) event));
    }

    public static void receive(Object taken, Object channel) {
        onInlet(channel, inlet -> inlet.receive((BufferOrEvent) taken));
    }

    // Room.

    public static void recycle(Object partition, int subpartition) {
        ifTagged(partition, () -> ((Partition) partition).recycle(subpartition));
    }

    public static void becomeAvailable(Object partition, Object waiters) {
        if (waiters != null) {
            ifTagged(partition, () -> ((Partition) partition).becomeAvailable());
        }
    }

    public static void block(Object partition) {
        ifTagged(partition, () -> ((Partition) partition).block());
    }

    public static void unblock(Object partition) {
        ifTagged(partition, () -> ((Partition) partition).unblock());
    }

    public static void requestData(Object channel) {
        grantCredit(channel, 1);
    }

    public static void serveRequest(Object reader) {
        addCredit(reader, 0);
    }

    public static void grantCredit(Object channel, int credits) {
        if (credits > 0) {
            onInlet(channel, inlet -> inlet.grant(credits));
        }
    }

    public static void createView(Object view, Object subpartition) {
        Tagged.attach(view, subpartition);
    }

    public static void addCredit(Object reader, int credits) {
        guard(() -> {
            Outlet outlet = Outlet.of(reader);
            if (outlet != null) {
                outlet.credit(credits);
            }
        });
    }

    // Checkpoints.

    public static void beginCheckpoint(Object metadata) {
        onSubtask(subtask -> subtask.beginCheckpoint(checkpoint(metadata)));
    }

    public static void beginSnapshot(Object operator) {
        onSubtask(subtask -> subtask.beginSnapshot(operator));
    }

    public static void sendAcknowledgement(Object metadata) {
        onSubtask(subtask -> subtask.acknowledge(checkpoint(metadata)));
    }

    public static void endCheckpoint(Object metadata) {
        onSubtask(subtask -> subtask.endCheckpoint(checkpoint(metadata)));
    }

    public static void triggerCheckpoint(Object checkpoint) {
        guard(() -> {
            PendingCheckpoint pending = (PendingCheckpoint) checkpoint;
            onManager(pending.getJobId(), manager -> manager.triggered(pending.getCheckpointID()));
        });
    }

    public static void receiveAcknowledgement(Object message) {
        guard(() -> {
            AcknowledgeCheckpoint sent = (AcknowledgeCheckpoint) message;
            onManager(sent.getJob(), manager ->
                    manager.acknowledged(sent.getTaskExecutionId(), sent.getCheckpointId()));
        });
    }

    public static void beginCompletion(Object checkpoint) {
        guard(() -> onManager(((PendingCheckpoint) checkpoint).getJobId(), JobManager::completing));
    }

    public static void endCompletion(Object checkpoint) {
        guard(() -> {
            PendingCheckpoint pending = (PendingCheckpoint) checkpoint;
            onManager(pending.getJobId(), manager -> manager.completed(pending.getCheckpointID()));
        });
    }

    public static void endData(Object attempt) {
        guard(() -> JobManager.dataEnded((ExecutionAttemptID) attempt));
    }

    private static long checkpoint(Object metadata) {
        return ((CheckpointMetaData) metadata).getCheckpointId();
    }

    private static void onSubtask(Consumer<Subtask> action) {
        guard(() -> {
            Subtask subtask = Subtask.current();
            if (subtask != null) {
                action.accept(subtask);
            }
        });
    }

    private static void onInlet(Object channel, Consumer<Inlet> action) {
        guard(() -> {
            Inlet inlet = Inlet.of((InputChannel) channel);
            if (inlet != null) {
                action.accept(inlet);
            }
        });
    }

    private static void onManager(JobID job, Consumer<JobManager> action) {
        JobManager manager = JobManager.of(job);
        if (manager != null) {
            action.accept(manager);
        }
    }

    private static void ifTagged(Object tag, Body body) {
        if (tag != null) {
            guard(body);
        }
    }

    private static void guard(Body body) {
        try {
            if (!Recorder.hasStopped()) {
                body.run();
            }
        } catch (Throwable error) {
            Recorder.fail(error);
        }
    }
}
