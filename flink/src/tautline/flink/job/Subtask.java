package tautline.flink.job;

import static tautline.flink.output.Activity.ABSENT;

import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.apache.flink.runtime.execution.Environment;
import org.apache.flink.runtime.executiongraph.ExecutionAttemptID;
import org.apache.flink.runtime.io.network.api.writer.ResultPartitionWriter;
import org.apache.flink.runtime.io.network.partition.BufferWritingResultPartition;
import org.apache.flink.runtime.io.network.partition.consumer.InputChannel;
import org.apache.flink.runtime.io.network.partition.consumer.InputGate;
import org.apache.flink.streaming.runtime.tasks.StreamTask;
import tautline.flink.job.Occupation.Wait;
import tautline.flink.output.Activity;
import tautline.flink.output.Host;
import tautline.flink.output.ThreadClock;
import tautline.flink.output.Timeline;

/**
 * One attempt of one subtask, from its start until its data ends or it is cancelled.
 *
 * <p>After the end of its data a subtask only waits for the rest of the job and for a last
 * checkpoint. That wait is left out, because the path would otherwise start in it and miss the
 * subtask that everyone was waiting for.
 */
public final class Subtask {
    private static final ThreadLocal<Subtask> CURRENT = new ThreadLocal<>();

    final Job job;
    final ExecutionAttemptID attempt;
    final int worker;
    final Timeline timeline;
    final Occupation occupation;
    /** Whether it has taken no buffer since it last waited for one. */
    boolean wasIdle;

    /** The channels that it reads. */
    private final Set<Long> inputs = new HashSet<>();
    private final Chain chain;
    private final boolean isSource;
    private final List<Partition> partitions = new ArrayList<>();
    private final Set<Chain.Operator> snapshotted = new HashSet<>();
    /** A {@code SourceFunction} runs in this thread, while the task's own only handles mail. */
    private final Thread sourceThread;

    private Subtask(StreamTask<?, ?> task, Job job) {
        Environment environment = task.getEnvironment();
        Plan plan = job.plan;
        this.job = job;
        attempt = environment.getExecutionId();
        worker = plan.worker(attempt);
        isSource = environment.getAllInputGates().length == 0;
        sourceThread = Internals.sourceThread(task);
        chain = new Chain(task.getConfiguration(), environment, plan);

        Chain.Operator head = chain.head();
        int parallelism = plan.vertex(attempt).parallelism;
        timeline = Recorder.open(job, worker, attempt.getAttemptNumber(),
                Names.subtask(head.name, attempt.getSubtaskIndex(), parallelism),
                sourceThread == null ? ThreadClock.ofThisThread() : ThreadClock.NONE);
        chain.facts.forEach(timeline::state);
        timeline.state(Names.Builtin.IDLE.fact(plan));
        timeline.state(Names.Builtin.BACKPRESSURED.fact(plan));
        timeline.state(Names.engineWork(plan.startUp(head.id), "Start-up of " + head.name));
        if (attempt.getAttemptNumber() > 0) {
            timeline.state(Names.restart());
        }
        if (plan.hasCheckpoints) {
            long restored = environment.getTaskStateManager().getRestoreCheckpointId().orElse(0L);
            timeline.reachEpoch(job.epoch.accumulateAndGet(restored + 1, Math::max));
        }
        occupation = new Occupation(timeline, plan, head);
        occupation.setPhase(plan.startUp(head.id));
    }

    /** Starts to record the task that the calling thread is about to restore. */
    public static void start(StreamTask<?, ?> task) throws IOException {
        Environment environment = task.getEnvironment();
        String plan = environment.getJobConfiguration().getString(Plan.KEY, null);
        if (plan == null) {
            Host.warn("not recording: the job manager needs the agent and TAUTLINE too");
        }
        if (plan == null || plan.isEmpty() || CURRENT.get() != null) {
            return;
        }
        Subtask subtask = new Subtask(task, Job.fromText(environment.getJobID(), plan));
        for (ResultPartitionWriter writer : environment.getAllWriters()) {
            if (writer instanceof BufferWritingResultPartition) {
                subtask.partitions.add(
                        new Partition(subtask, (BufferWritingResultPartition) writer));
            }
        }
        for (InputGate gate : environment.getAllInputGates()) {
            for (int index = 0; index < gate.getNumberOfInputChannels(); index++) {
                subtask.connect(gate.getChannel(index));
            }
        }
        CURRENT.set(subtask);
        Sampler.add(subtask);
    }

    /** The subtask whose thread is calling, or null. */
    public static Subtask current() {
        return CURRENT.get();
    }

    /** The agent's entry for one of the chain's operators. */
    public Chain.Operator operator(Object operator) {
        return chain.find(operator);
    }

    /** Ends the start-up: state is restored, and the operators are open. */
    public void run(StreamTask<?, ?> task) {
        chain.findCounters(Internals.operatorChain(task), isSource);
        occupation.setPhase(ABSENT);
    }

    /** Begins a wait for mail, which is how a task sleeps when it has no input or no room. */
    public void awaitMail() {
        if (sourceThread == null || !sourceThread.isAlive()) {
            // Room that is freed after this check must be the waker, so the old one goes first.
            boolean hasRoom = true;
            for (Partition partition : partitions) {
                partition.forgetWaker();
                hasRoom &= partition.isAvailable();
            }
            Wait starved = isSource ? Wait.INPUT : Wait.IDLE;
            occupation.beginWait(hasRoom ? starved : Wait.BACKPRESSURED);
        }
    }

    /** Ends a wait for mail. */
    public void gotMail() {
        if (sourceThread == null || !sourceThread.isAlive()) {
            chain.head().enter();
            endWait();
        }
    }

    /** Enters the epoch of a checkpoint whose barriers have all come. */
    public void beginCheckpoint(long checkpoint) {
        if (job.plan.hasCheckpoints) {
            timeline.reachEpoch(checkpoint);
        }
    }

    /** Begins the synchronous part of one operator's snapshot. */
    public void beginSnapshot(Object real) {
        Chain.Operator operator = chain.find(real);
        long id = job.plan.snapshot(operator.id);
        if (snapshotted.add(operator)) {
            timeline.state(Names.engineWork(id, "Snapshot of " + operator.name));
        }
        occupation.setPhase(id);
    }

    /** Sends the acknowledgement. Its flight is the asynchronous part of the snapshot. */
    public void acknowledge(long checkpoint) {
        if (job.plan.hasCheckpoints) {
            timeline.sent(Activity.CONTROL_MESSAGE, job.plan.jobManager(),
                    job.plan.acknowledgements(attempt), checkpoint);
        }
    }

    /** Moves on to the next checkpoint's epoch. */
    public void endCheckpoint(long checkpoint) {
        occupation.setPhase(ABSENT);
        if (job.plan.hasCheckpoints) {
            job.epoch.accumulateAndGet(checkpoint + 1, Math::max);
            timeline.reachEpoch(checkpoint + 1);
        }
    }

    /** Ends the recording, on the subtask's own thread. */
    public void end() {
        CURRENT.remove();
        Sampler.remove(this);
        partitions.forEach(Partition::sendTheRest);
        for (long channel : inputs) {
            timeline.closeChannels(channel, channel);
            timeline.closeChannels(
                    job.plan.barrier(channel, 0, 0), job.plan.barrier(channel + 1, 0, 0) - 1);
        }
        if (occupation.waiting() == null) {
            occupation.reportRecords(chain);
        }
        timeline.end();
    }

    private void connect(InputChannel channel) {
        Tagged.attach(Internals.gate(channel), this);
        inputs.add(job.plan.channel(channel.getPartitionId()));
    }

    /** Notes the receipt of a buffer, which the head of the chain is about to read. */
    void nextBuffer() {
        wasIdle = false;
        chain.head().enter();
        occupation.nextActivation();
    }

    /**
     * Logs a send, on any thread. What Flink's flusher or Netty sends for a waiting subtask was
     * ready before the wait, and is dated back. Otherwise the wait up to the send would have no
     * waker, and no fix could shorten it in a replay.
     */
    void send(Activity type, int receiver, long channel, long correlator) {
        synchronized (timeline) {
            if (occupation.waiting() == null) {
                timeline.sent(type, receiver, channel, correlator);
            } else {
                timeline.sentEarlier(type, receiver, channel, correlator);
            }
        }
    }

    void endWait() {
        Wait ended = occupation.endWait();
        wasIdle |= ended == Wait.IDLE;
        if (ended == Wait.BACKPRESSURED) {
            partitions.forEach(Partition::takeWaker);
        }
    }

    void sample() {
        Chain.Operator running = chain.running();
        if (sourceThread != null && sourceThread.isAlive()) {
            // A SourceFunction waits for input by sleeping in its own code, where no hook sees it.
            Thread.State state = sourceThread.getState();
            occupation.sampleSource(running == chain.head()
                    && (state == Thread.State.WAITING || state == Thread.State.TIMED_WAITING));
        }
        occupation.sample(running);
    }
}
