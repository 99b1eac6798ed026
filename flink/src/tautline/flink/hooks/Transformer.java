package tautline.flink.hooks;

import java.lang.instrument.ClassFileTransformer;
import java.security.ProtectionDomain;
import java.util.List;
import java.util.Map;
import tautline.flink.job.Recorder;
import tautline.flink.output.Host;

/** Hands each class that has hooks to the {@link Weaver}, as the JVM loads it. */
public final class Transformer implements ClassFileTransformer {
    private final Map<String, List<Hook>> hooks = Places.all();

    @Override
    public byte[] transform(ClassLoader loader, String name, Class<?> redefined,
            ProtectionDomain domain, byte[] bytes) {
        List<Hook> own = hooks.get(name);
        if (own == null) {
            return null;
        } else if (loader != Transformer.class.getClassLoader()) {
            // The agent's classes could not see a Flink that another loader holds.
            Host.warn("not recording: Flink must be on the JVM's own class path");
            return null;
        }
        try {
            return Weaver.weave(bytes, own);
        } catch (RuntimeException | LinkageError error) {
            Recorder.fail(error);
            return null;
        }
    }
}
