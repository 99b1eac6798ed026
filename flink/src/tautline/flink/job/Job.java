package tautline.flink.job;

import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.flink.api.common.JobID;

/** A job that is being recorded, as one process knows it. It outlasts restarts. */
final class Job {
    /** A task manager is not told when a job ends, so it keeps only this many. */
    private static final int MOST_KEPT = 64;
    private static final Map<String, Job> KEPT = new LinkedHashMap<>();

    final JobID id;
    /** Its place among the jobs that the job manager has started, from 1. */
    final int number;
    final Plan plan;
    /** The latest epoch of any subtask here. A restarted subtask must not go back before it. */
    final AtomicLong epoch = new AtomicLong(1);

    private final String description;

    Job(JobID id, int number, String description) throws IOException {
        this.id = id;
        this.number = number;
        this.description = description;
        plan = new Plan(description);
    }

    /** The job that {@link #toText} describes. */
    static synchronized Job fromText(JobID id, String text) throws IOException {
        String[] parts = text.split(" ", 2);
        String key = id + " " + parts[0];
        if (!KEPT.containsKey(key)) {
            if (KEPT.size() == MOST_KEPT) {
                KEPT.remove(KEPT.keySet().iterator().next());
            }
            KEPT.put(key, new Job(id, Integer.parseInt(parts[0]), parts[1]));
        }
        return KEPT.get(key);
    }

    String toText() {
        return number + " " + description;
    }

    boolean isDescribedBy(String other) {
        return description.equals(other);
    }
}
