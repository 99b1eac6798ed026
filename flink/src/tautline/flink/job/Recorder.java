package tautline.flink.job;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import tautline.flink.output.Facts;
import tautline.flink.output.Host;
import tautline.flink.output.Identity;
import tautline.flink.output.Settings;
import tautline.flink.output.ThreadClock;
import tautline.flink.output.Timeline;
import tautline.flink.output.Writer;

/** The timelines of this process, from the first job to the process's end. */
public final class Recorder {
    private static final List<Timeline> OPEN = new ArrayList<>();
    private static final List<String> UNOBSERVED = new CopyOnWriteArrayList<>();
    private static Settings settings;
    private static volatile boolean hasStopped;

    private Recorder() {
    }

    /** Records the jobs that start from now on. */
    public static void start(Settings given) {
        settings = given;
        Runtime.getRuntime().addShutdownHook(new Thread(Recorder::exit, "tautline-exit"));
    }

    /** Tells the user, now and in every result, that part of the job cannot be seen. */
    public static void unobserved(String message) {
        Host.warn(message);
        UNOBSERVED.add(message);
        openTimelines().forEach(timeline -> timeline.state(Facts.problem("unobserved", message)));
    }

    /** Gives up for good after an error in the agent, and keeps what has been recorded. */
    public static void fail(Throwable error) {
        if (!hasStopped) {
            hasStopped = true;
            StackTraceElement[] frames = error.getStackTrace();
            String message = "The recording has stopped, and the job goes on. The agent may not "
                    + "fit this release of Flink: " + error
                    + (frames.length == 0 ? "" : " at " + frames[0]);
            Host.warn(message);
            var problem = Facts.problem("dropped_records", message);
            openTimelines().forEach(timeline -> timeline.state(problem));
            stop();
        }
    }

    /** Whether nothing more will be recorded. */
    public static boolean hasStopped() {
        return hasStopped;
    }

    /** Opens the timeline of one attempt of a worker. */
    static Timeline open(Job job, int worker, int attempt, String name, ThreadClock thread) {
        Identity identity = new Identity();
        identity.job = job.id.toString();
        identity.program = job.plan.name;
        identity.jobNumber = job.number;
        identity.worker = worker;
        identity.workers = job.plan.workers();
        identity.attempt = attempt;
        identity.collector = job.plan.id(Names.Builtin.COLLECTOR);
        identity.thread = thread;
        Timeline timeline = Writer.start(settings, identity);
        timeline.state(Names.engine(job.plan));
        timeline.state(Facts.of("worker", "worker", worker, "name", name,
                "host", Writer.HOST, "clock", Writer.CLOCK));
        timeline.state(Names.Builtin.COLLECTOR.fact(job.plan));
        synchronized (OPEN) {
            OPEN.removeIf(Timeline::hasEnded);
            OPEN.add(timeline);
        }
        UNOBSERVED.forEach(message -> timeline.state(Facts.problem("unobserved", message)));
        return timeline;
    }

    private static List<Timeline> openTimelines() {
        synchronized (OPEN) {
            return List.copyOf(OPEN);
        }
    }

    private static void stop() {
        Timeline.stopMessages();
        for (Timeline timeline : openTimelines()) {
            timeline.closeChannels(0, Long.MAX_VALUE);
            timeline.end();
        }
    }

    /** A streaming job has no end of its own, so Ctrl-C ends its recording in good order. */
    private static void exit() {
        hasStopped = true;
        stop();
        try {
            Writer.awaitAll();
        } catch (InterruptedException interrupted) {
            Thread.currentThread().interrupt();
        }
    }
}
