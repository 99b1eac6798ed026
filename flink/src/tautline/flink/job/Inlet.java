package tautline.flink.job;

import org.apache.flink.runtime.event.AbstractEvent;
import org.apache.flink.runtime.io.network.api.CheckpointBarrier;
import org.apache.flink.runtime.io.network.api.EndOfData;
import org.apache.flink.runtime.io.network.api.StopMode;
import org.apache.flink.runtime.io.network.partition.ResultPartitionID;
import org.apache.flink.runtime.io.network.partition.consumer.BufferOrEvent;
import org.apache.flink.runtime.io.network.partition.consumer.InputChannel;
import org.apache.flink.runtime.io.network.partition.consumer.RecoveredInputChannel;
import tautline.flink.output.Activity;

/** The consumer's end of the channel from one producer. {@link Outlet} explains the messages. */
public final class Inlet {
    /** The correlator of the end of a channel's data, which no count of bytes reaches. */
    static final long END_OF_DATA = 1L << 62;

    private final Subtask consumer;
    private final int producer;
    private final long channel;
    private long bytes;
    private long credits;
    /** Whether the producer's data, and so its recording, has ended. */
    private boolean hasEnded;

    private Inlet(Subtask consumer, ResultPartitionID partition) {
        Plan plan = consumer.job.plan;
        this.consumer = consumer;
        producer = plan.worker(partition.getProducerId());
        channel = plan.channel(partition);
    }

    /** The inlet for one of Flink's channels, or null if it is not recorded. */
    public static Inlet of(InputChannel real) {
        // A recovered channel replays an unaligned checkpoint's buffers, which nobody has sent.
        if (Tagged.of(real) == null && !(real instanceof RecoveredInputChannel)) {
            Subtask consumer = (Subtask) Tagged.of(Internals.gate(real));
            if (consumer != null) {
                synchronized (consumer.timeline) {
                    if (Tagged.of(real) == null) {
                        Tagged.attach(real, new Inlet(consumer, real.getPartitionId()));
                    }
                }
            }
        }
        return (Inlet) Tagged.of(real);
    }

    /** Logs the receipt of what the consumer has just taken from the channel. */
    public void receive(BufferOrEvent taken) {
        if (taken.isBuffer()) {
            if (taken.getBuffer().readableBytes() > 0) {
                receive(channel, bytes);
                bytes += taken.getBuffer().readableBytes();
            }
        } else if (!hasEnded) {
            AbstractEvent event = taken.getEvent();
            if (event instanceof CheckpointBarrier) {
                receiveBarrier((CheckpointBarrier) event);
            } else if (event instanceof EndOfData) {
                receive(channel, END_OF_DATA);
                hasEnded = ((EndOfData) event).getStopMode() == StopMode.DRAIN;
            }
        }
    }

    /** Logs the credit that the consumer grants a remote producer, on any thread. */
    public void grant(int granted) {
        synchronized (consumer.timeline) {
            for (int credit = 0; credit < granted; credit++) {
                consumer.send(Activity.CAPACITY, producer, channel, ++credits);
            }
        }
    }

    /**
     * An unaligned barrier overtakes the data, so it may come from a producer whose recording has
     * ended. Such a barrier is logged only if the consumer had run out of data and waited for it.
     */
    private void receiveBarrier(CheckpointBarrier barrier) {
        Plan plan = consumer.job.plan;
        long own = plan.barrier(channel, producer, barrier.getId());
        if (barrier.getCheckpointOptions().isUnalignedCheckpoint() && !consumer.wasIdle) {
            consumer.timeline.closeChannels(plan.barrier(channel, producer, 0), own);
        } else {
            receive(own, 0);
        }
    }

    private void receive(long on, long correlator) {
        consumer.nextBuffer();
        consumer.timeline.received(Activity.DATA_MESSAGE, producer, on, correlator);
    }
}
