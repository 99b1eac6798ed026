package tautline.flink.job;

import static tautline.flink.output.Activity.ABSENT;

import java.io.IOException;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.flink.api.common.JobID;
import org.apache.flink.runtime.executiongraph.ExecutionAttemptID;
import org.apache.flink.runtime.jobgraph.JobGraph;
import org.apache.flink.runtime.jobgraph.JobType;
import tautline.flink.output.Activity;
import tautline.flink.output.Host;
import tautline.flink.output.ThreadClock;
import tautline.flink.output.Timeline;

/**
 * The job manager's part in one job: it hands out the plan, and completes checkpoints.
 *
 * <p>A checkpoint's latency starts at its trigger. The last acknowledgement wakes the job manager,
 * so the checkpoint's path leads back to the subtask that held it up. The trigger is no message,
 * since it comes from a timer, and would tie every prediction to the recorded length of the run.
 */
public final class JobManager {
    private static final Map<JobID, JobManager> RUNNING = new ConcurrentHashMap<>();
    private static int jobsStarted;

    private final Job job;
    /** Null if the job takes no checkpoints. */
    private final Timeline timeline;
    /** The attempts whose recording has ended with their data. */
    private final Set<ExecutionAttemptID> finished = ConcurrentHashMap.newKeySet();
    /** Whether the acknowledgement that this thread is handling was logged. */
    private final ThreadLocal<Boolean> isWoken = ThreadLocal.withInitial(() -> false);

    private JobManager(Job job) {
        this.job = job;
        if (job.plan.hasCheckpoints) {
            timeline =
                    Recorder.open(job, job.plan.jobManager(), 0, "job manager", ThreadClock.NONE);
            timeline.state(Names.Builtin.COMPLETION.fact(job.plan));
            timeline.reachEpoch(1);
        } else {
            timeline = null;
        }
    }

    /** Adds the plan to a job that is about to be scheduled. A rescaled job counts as a new one. */
    public static synchronized void plan(JobGraph graph) throws IOException {
        if (graph.getJobType() != JobType.STREAMING) {
            Host.warn("not recording \"" + graph.getName() + "\": it runs in batch mode. Set "
                    + "execution.runtime-mode to STREAMING to record it.");
            graph.getJobConfiguration().setString(Plan.KEY, "");
            return;
        }
        String description = Plan.describe(graph);
        JobManager manager = RUNNING.get(graph.getJobID());
        if (manager == null || !manager.job.isDescribedBy(description)) {
            end(graph.getJobID());
            manager = new JobManager(new Job(graph.getJobID(), ++jobsStarted, description));
            RUNNING.put(graph.getJobID(), manager);
        }
        graph.getJobConfiguration().setString(Plan.KEY, manager.job.toText());
    }

    /** The job manager of a job whose checkpoints are recorded, or null. */
    public static JobManager of(JobID id) {
        JobManager manager = RUNNING.get(id);
        return manager == null || manager.timeline == null ? null : manager;
    }

    /** Ends the timeline of a job that has finished, failed or been cancelled. */
    public static void end(JobID id) {
        JobManager manager = RUNNING.remove(id);
        if (manager != null && manager.timeline != null) {
            manager.timeline.closeChannels(0, Long.MAX_VALUE);
            manager.timeline.end();
        }
    }

    /** Notes that an attempt has handled all its data, and that its recording has ended. */
    public static void dataEnded(ExecutionAttemptID attempt) {
        for (JobManager manager : RUNNING.values()) {
            // Two jobs with the same graph have the same vertices, but never the same attempts.
            if (manager.timeline != null && manager.job.plan.vertex(attempt) != null) {
                manager.finished.add(attempt);
            }
        }
    }

    /** Starts a checkpoint's latency. */
    public void triggered(long checkpoint) {
        timeline.inputEnded(checkpoint);
    }

    /** Logs the receipt of an acknowledgement. */
    public void acknowledged(ExecutionAttemptID attempt, long checkpoint) {
        boolean isRecorded = !finished.contains(attempt);
        isWoken.set(isRecorded);
        long channel = job.plan.acknowledgements(attempt);
        synchronized (timeline) {
            timeline.reachEpoch(checkpoint);
            if (isRecorded) {
                // A wait left open would have to end with the job, and lengthen the run. An instant
                // of it is enough for the acknowledgement to wake all the idle time before it.
                timeline.switchTo(Activity.WAITING, ABSENT, 0);
                timeline.switchTo(null, ABSENT, 0);
                timeline.received(
                        Activity.CONTROL_MESSAGE, job.plan.worker(attempt), channel, checkpoint);
            } else {
                // The attempt may have sent this just before its recording ended.
                timeline.closeChannels(channel, channel);
            }
        }
    }

    /** Starts the work that follows the last acknowledgement, on the thread that received it. */
    public void completing() {
        if (isWoken.get()) {
            timeline.switchTo(Activity.PROCESSING, job.plan.id(Names.Builtin.COMPLETION), 0);
        }
    }

    /** Ends that work, which closes the checkpoint's epoch. */
    public void completed(long checkpoint) {
        timeline.switchTo(null, ABSENT, 0);
        timeline.reachEpoch(checkpoint + 1);
    }
}
