package tautline.flink.output;

/** The model's types of activity and message that the agent uses. */
public enum Activity {
    PROCESSING(2),
    CONTROL_MESSAGE(5),
    DATA_MESSAGE(6),
    WAITING(8),
    CAPACITY(10);

    /** Stands for an operator, a channel or any other field that a record does not have. */
    public static final long ABSENT = -1;

    final int code;

    Activity(int code) {
        this.code = code;
    }
}
