package tautline.flink.hooks;

import java.util.List;

/** One place in Flink, and the method of {@link Hooks} that is called there. */
final class Hook {
    /** As an argument, the object whose method is running. */
    static final int THIS = -1;
    /** As an argument, what the agent has attached to that object. */
    static final int TAG = -2;
    /** As the first argument, the object that the method is about to return. */
    static final int RESULT = -3;

    /** The class, in the JVM's notation. */
    final String owner;
    /** The method's name and the start of its descriptor, such as {@code take(I)}. */
    final String method;
    final boolean isAtReturn;
    final String callback;
    /** What is passed: the places of the method's own parameters from 0, or the above. */
    final List<Integer> arguments;
    /** What is not recorded if this release of Flink has no such place. */
    final String loss;

    Hook(String owner, String method, boolean isAtReturn, String callback, List<Integer> arguments,
            String loss) {
        this.owner = owner;
        this.method = method;
        this.isAtReturn = isAtReturn;
        this.callback = callback;
        this.arguments = arguments;
        this.loss = loss;
    }

    boolean fits(String name, String descriptor) {
        return (name + descriptor).startsWith(method);
    }

    /** {@code TaskMailboxImpl.take}. */
    String place() {
        return owner.substring(owner.lastIndexOf('/') + 1) + "."
                + method.substring(0, method.indexOf('('));
    }
}
