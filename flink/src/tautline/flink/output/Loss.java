package tautline.flink.output;

/** A stretch of records that were dropped. */
final class Loss {
    static final Loss NONE = new Loss(Long.MAX_VALUE, 0, 0);

    final long from;
    final long until;
    final long records;

    Loss(long from, long until, long records) {
        this.from = from;
        this.until = until;
        this.records = records;
    }

    boolean isEmpty() {
        return from > until;
    }

    /** The stretch that covers both. */
    Loss and(Loss other) {
        return new Loss(
                Math.min(from, other.from), Math.max(until, other.until), records + other.records);
    }
}
