package tautline.flink.job;

/** One of Flink's objects, whose class the agent has given a field for what it knows of it. */
public interface Tagged {
    /** What the agent has attached, or null. */
    Object tautlineTag();

    /** Attaches something. */
    void tautlineTag(Object tag);

    /** Attaches {@code tag} to {@code object}, unless its class has no hook that needs one. */
    static void attach(Object object, Object tag) {
        if (object instanceof Tagged) {
            ((Tagged) object).tautlineTag(tag);
        }
    }

    /** What is attached to {@code object}, or null. */
    static Object of(Object object) {
        return object instanceof Tagged ? ((Tagged) object).tautlineTag() : null;
    }
}
