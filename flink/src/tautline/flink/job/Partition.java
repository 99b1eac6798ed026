package tautline.flink.job;

import org.apache.flink.runtime.event.AbstractEvent;
import org.apache.flink.runtime.io.network.api.CheckpointBarrier;
import org.apache.flink.runtime.io.network.api.EndOfData;
import org.apache.flink.runtime.io.network.buffer.LocalBufferPool;
import org.apache.flink.runtime.io.network.partition.BufferWritingResultPartition;
import org.apache.flink.runtime.io.network.partition.ResultSubpartition;

/**
 * A subtask's output along one edge: an {@link Outlet} for each consumer, and one pool of buffers.
 *
 * <p>Its lock guards its outlets too. It is taken after Flink's locks and before a timeline's.
 */
public final class Partition {
    final Subtask producer;
    final long channel;
    /** How many buffers a consumer may have unread while the producer fills another. */
    final int window;

    private final BufferWritingResultPartition real;
    private final boolean isBroadcast;
    private final int firstConsumer;
    private final Outlet[] outlets;
    /** For each subpartition, how many of its buffers have come back to the pool. */
    private final long[] recycled;
    /** The outlet whose consumer last gave credit. */
    private Outlet credited;
    /** The outlet whose consumer caused the latest buffer to come back, if that is known. */
    private Outlet freed;
    /** The outlet and the room that made the pool available again. */
    private Outlet waker;
    private long wakingRoom;

    Partition(Subtask producer, BufferWritingResultPartition real) {
        this.producer = producer;
        this.real = real;
        Plan plan = producer.job.plan;
        Plan.Edge edge = plan.edge(real.getPartitionId());
        channel = plan.channel(real.getPartitionId());
        isBroadcast = edge.isBroadcast;
        firstConsumer = edge.firstConsumer(producer.attempt.getSubtaskIndex());
        LocalBufferPool pool = (LocalBufferPool) real.getBufferPool();
        window = Internals.mostBuffers(pool) - 1;
        ResultSubpartition[] subpartitions = real.getAllPartitions();
        outlets = new Outlet[subpartitions.length];
        recycled = new long[subpartitions.length];
        for (int index = 0; index < outlets.length; index++) {
            outlets[index] = new Outlet(this, firstConsumer + index);
            Tagged.attach(subpartitions[index], outlets[index]);
        }
        Tagged.attach(real, this);
        Tagged.attach(pool, this);
    }

    /** Logs the sends of an event that goes to every consumer, if it is one that they wait for. */
    public synchronized void broadcast(AbstractEvent event) {
        for (Outlet outlet : outlets) {
            if (event instanceof CheckpointBarrier) {
                long checkpoint = ((CheckpointBarrier) event).getId();
                outlet.send(producer.job.plan.barrier(channel, producer.worker, checkpoint), 0);
            } else if (event instanceof EndOfData) {
                outlet.send(channel, Inlet.END_OF_DATA);
            }
        }
    }

    /**
     * Notes that a buffer is back in the pool. A local consumer returns it on its own thread once
     * it has read it. For a remote one Netty does, once the consumer's credit has let it be sent.
     */
    public synchronized void recycle(int subpartition) {
        if (subpartition < 0) {
            return;
        }
        long buffer = ++recycled[subpartition];
        Subtask consumer = Subtask.current();
        if (consumer != null && consumer != producer) {
            freed = outlets[consumer.worker - firstConsumer];
            freed.read(buffer, consumer);
        } else if (isBroadcast) {
            freed = credited;
            for (Outlet outlet : outlets) {
                outlet.shipped(buffer);
            }
        } else {
            freed = outlets[subpartition].shipped(buffer) ? outlets[subpartition] : null;
        }
    }

    /** Notes that the latest buffer to come back has made the pool available. */
    public synchronized void becomeAvailable() {
        waker = freed;
        wakingRoom = freed == null ? 0 : freed.latestRoom();
    }

    /** Begins a wait for a buffer in the middle of a record. */
    public void block() {
        forgetWaker();
        producer.occupation.beginWait(Occupation.Wait.BACKPRESSURED);
    }

    /** Ends that wait. */
    public void unblock() {
        producer.endWait();
    }

    boolean isAvailable() {
        return real.isAvailable();
    }

    void credit(Outlet outlet) {
        credited = outlet;
    }

    synchronized void forgetWaker() {
        waker = null;
    }

    /** Takes the room that ended the producer's wait, if this partition's did. */
    synchronized void takeWaker() {
        if (waker != null) {
            waker.takeWakingRoom(wakingRoom);
            waker = null;
        }
    }

    /** Logs the data in unfinished buffers, which can be read after the producer has ended. */
    synchronized void sendTheRest() {
        for (Outlet outlet : outlets) {
            outlet.sendWritten();
        }
    }
}
