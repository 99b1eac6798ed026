package tautline.flink.job;

import java.lang.reflect.Field;
import java.lang.reflect.Method;
import org.apache.flink.runtime.io.network.buffer.BufferConsumer;
import org.apache.flink.runtime.io.network.buffer.LocalBufferPool;
import org.apache.flink.runtime.io.network.partition.consumer.InputChannel;
import org.apache.flink.streaming.runtime.tasks.OperatorChain;
import org.apache.flink.streaming.runtime.tasks.SourceStreamTask;
import org.apache.flink.streaming.runtime.tasks.StreamTask;

/** Everything private to Flink that the agent reads. It changes none of it. */
final class Internals {
    private static final Field OPERATOR_CHAIN = field(StreamTask.class, "operatorChain");
    private static final Field GATE = field(InputChannel.class, "inputGate");
    private static final Field MOST_BUFFERS = field(LocalBufferPool.class, "maxBuffersPerChannel");
    private static final Field WRITER_POSITION = field(BufferConsumer.class, "writerPosition");
    private static final Method LATEST_POSITION = method(WRITER_POSITION.getType(), "getLatest");
    private static final Field VIEW = field(type(
            "org.apache.flink.runtime.io.network.netty.CreditBasedSequenceNumberingViewReader"),
            "subpartitionView");

    private Internals() {
    }

    static OperatorChain<?, ?> operatorChain(StreamTask<?, ?> task) {
        return (OperatorChain<?, ?>) read(OPERATOR_CHAIN, task);
    }

    /** The thread in which the task runs a {@code SourceFunction}, or null if it has none. */
    @SuppressWarnings("deprecation")
    static Thread sourceThread(StreamTask<?, ?> task) {
        return task instanceof SourceStreamTask
                ? (Thread) read(field(SourceStreamTask.class, "sourceThread"), task) : null;
    }

    static Object gate(InputChannel channel) {
        return read(GATE, channel);
    }

    /** How many buffers one subpartition may hold before its producer is backpressured. */
    static int mostBuffers(LocalBufferPool pool) {
        return (Integer) read(MOST_BUFFERS, pool);
    }

    /** The bytes that the producer has put in a buffer. Flink's own method may be out of date. */
    static int writtenBytes(BufferConsumer buffer) {
        try {
            return (Integer) LATEST_POSITION.invoke(read(WRITER_POSITION, buffer));
        } catch (ReflectiveOperationException error) {
            throw new IllegalStateException(error);
        }
    }

    /** The view of a subpartition through which Netty reads it. */
    static Object view(Object networkReader) {
        return read(VIEW, networkReader);
    }

    private static Object read(Field field, Object object) {
        try {
            return field.get(object);
        } catch (IllegalAccessException error) {
            throw new IllegalStateException(error);
        }
    }

    private static Class<?> type(String name) {
        try {
            return Class.forName(name);
        } catch (ClassNotFoundException error) {
            throw new NoClassDefFoundError(name);
        }
    }

    private static Field field(Class<?> type, String name) {
        try {
            Field field = type.getDeclaredField(name);
            field.setAccessible(true);
            return field;
        } catch (NoSuchFieldException error) {
            throw new NoSuchFieldError(type.getSimpleName() + "." + name);
        }
    }

    private static Method method(Class<?> type, String name) {
        try {
            Method method = type.getDeclaredMethod(name);
            method.setAccessible(true);
            return method;
        } catch (NoSuchMethodException error) {
            throw new NoSuchMethodError(type.getSimpleName() + "." + name);
        }
    }
}
