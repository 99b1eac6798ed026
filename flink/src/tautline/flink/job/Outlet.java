package tautline.flink.job;

import java.util.ArrayDeque;
import java.util.Deque;
import org.apache.flink.runtime.io.network.buffer.Buffer;
import org.apache.flink.runtime.io.network.buffer.BufferConsumer;
import tautline.flink.output.Activity;
import tautline.flink.output.Clock;

/**
 * The producer's end of the channel to one consumer.
 *
 * <p><b>Data.</b> A consumer reads a buffer in one or more slices. Flink numbers a slice only when
 * it is read, which under backpressure is long after it was sent. So a slice's correlator is the
 * count of the channel's bytes before it, which both sides know by themselves. A slice is sent when
 * its buffer is finished or flushed, since that is what wakes the consumer. A consumer that looks
 * earlier cuts a slice from a buffer that is still being filled, which is then sent as it is cut.
 *
 * <p><b>Room.</b> The consumer's capacity messages are numbered from 1. A local consumer sends one
 * for each buffer that it has read, and a remote one for its request and for each credit that it
 * grants. With a window of 9, the producer takes the room of buffer 3 when it begins buffer 12.
 */
public final class Outlet {
    /** Room that the producer needs before it can fill a buffer. */
    private static final class Need {
        final long buffer;
        final long room;

        Need(long buffer, long room) {
            this.buffer = buffer;
            this.room = room;
        }
    }

    /** A remote consumer queues buffers on its own side too: 2 exclusive and up to 8 floating. */
    private static final int REMOTE_QUEUE = 10;
    private static final int TIMES_KEPT = 32;

    private final Partition partition;
    private final int consumer;

    private BufferConsumer filling;
    private long buffers;
    private long finishedBytes;
    private long slices;
    private long slicedBytes;
    private long latestSent = -1;

    private final Deque<Need> needs = new ArrayDeque<>(2);
    private final long[] offeredAt = new long[TIMES_KEPT];
    private long offered;
    private long taken;
    private boolean isRemote;

    Outlet(Partition partition, int consumer) {
        this.partition = partition;
        this.consumer = consumer;
    }

    /** The outlet that Netty serves through this reader, or null. */
    public static Outlet of(Object networkReader) {
        return (Outlet) Tagged.of(Tagged.of(Internals.view(networkReader)));
    }

    /** Notes a new buffer or an event in the subpartition, which finishes the buffer before it. */
    public void add(BufferConsumer next) {
        synchronized (partition) {
            finishedBytes = sendWritten();
            filling = next.isBuffer() ? next : null;
            if (filling != null) {
                buffers++;
                partition.producer.occupation.nextActivation();
                takeNeededRoom();
            }
        }
    }

    /** Notes a slice that is cut for the consumer, on its thread or on Netty's. */
    public void slice(Buffer slice) {
        if (slice.isBuffer() && slice.readableBytes() > 0) {
            synchronized (partition) {
                slices++;
                sendSliceAt(slicedBytes);
                slicedBytes += slice.readableBytes();
            }
        }
    }

    /** Notes that Flink offers the consumer a buffer that is still being filled. */
    public void flush() {
        synchronized (partition) {
            // A consumer with finished buffers still to read will not get to this one yet.
            if (slicedBytes >= finishedBytes) {
                sendWritten();
            }
        }
    }

    /** Notes the arrival of a remote consumer's credit. */
    public void credit(int credits) {
        synchronized (partition) {
            if (!isRemote) {
                // The consumer's request for the data is its first offer of room.
                isRemote = true;
                offer();
            }
            partition.credit(this);
            for (int credit = 0; credit < credits; credit++) {
                offer();
            }
        }
    }

    /** Sends whatever has been written, and returns the count of those bytes. */
    long sendWritten() {
        long written = finishedBytes + (filling == null ? 0 : Internals.writtenBytes(filling));
        long start = Math.max(finishedBytes, slicedBytes);
        if (written > start) {
            sendSliceAt(start);
        }
        return written;
    }

    void send(long channel, long correlator) {
        partition.producer.send(Activity.DATA_MESSAGE, consumer, channel, correlator);
    }

    /** Notes that a local consumer has read a buffer, and logs that on its timeline. */
    void read(long buffer, Subtask reader) {
        reader.timeline.sent(
                Activity.CAPACITY, partition.producer.worker, partition.channel, offered + 1);
        offer();
        needs.addLast(new Need(buffer + partition.window, offered));
    }

    /** Notes that a buffer has left for the consumer, and returns whether that is remote. */
    boolean shipped(long buffer) {
        if (isRemote) {
            // The consumer grants one credit for each slice that it has read.
            needs.addLast(new Need(buffer + partition.window + REMOTE_QUEUE, 1 + slices));
        }
        return isRemote;
    }

    long latestRoom() {
        return offered;
    }

    /** Takes the room that ended a wait, and then any older room. The first is the waker. */
    void takeWakingRoom(long room) {
        if (room > taken) {
            receive(room);
            while (++taken < room) {
                receive(taken);
            }
        }
    }

    private void takeNeededRoom() {
        long needed = taken;
        while (!needs.isEmpty() && needs.peekFirst().buffer <= buffers) {
            needed = Math.max(needed, needs.removeFirst().room);
        }
        while (taken < Math.min(needed, offered)) {
            taken++;
            // Room that was freed during a wait for input would be taken for that wait's waker.
            boolean isOld = offered - taken >= TIMES_KEPT;
            if (isOld || !partition.producer.occupation.wasIdleAt(offeredAt[slot(taken)])) {
                receive(taken);
            }
        }
    }

    private void offer() {
        offeredAt[slot(++offered)] = Clock.now();
    }

    private void receive(long room) {
        partition.producer.timeline.received(Activity.CAPACITY, consumer, partition.channel, room);
    }

    private void sendSliceAt(long start) {
        if (start > latestSent) {
            latestSent = start;
            send(partition.channel, start);
        }
    }

    private static int slot(long room) {
        return (int) (room % TIMES_KEPT);
    }
}
