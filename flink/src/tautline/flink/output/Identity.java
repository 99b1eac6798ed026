package tautline.flink.output;

/** Whose records a timeline holds. */
public final class Identity {
    /** The job's id, which all its processes know. */
    public String job;
    /** The job's name. */
    public String program;
    /** The job's place among those that its job manager has started, from 1. */
    public int jobNumber;
    /** The worker, from 0. */
    public int worker;
    /** How many workers the job has. */
    public int workers;
    /** How often the worker was restarted before. */
    public int attempt;
    /** The operator that pauses for garbage collection are charged to. */
    public long collector;
    /** The clock of the worker's thread. */
    public ThreadClock thread = ThreadClock.NONE;
}
