package tautline.flink;

import java.lang.instrument.Instrumentation;
import tautline.flink.hooks.Transformer;
import tautline.flink.job.Recorder;
import tautline.flink.output.Host;
import tautline.flink.output.Settings;

/**
 * Records the Flink jobs of the JVM that was started with {@code -javaagent:tautline-flink.jar}.
 *
 * <p>Calls flow one way. {@code hooks} hears from Flink, {@code job} says what that means in the
 * model's terms, and {@code output} writes it down.
 */
public final class Agent {
    private Agent() {
    }

    /** Runs before the JVM's {@code main}. Unless {@code TAUTLINE} is set, it changes nothing. */
    public static void premain(String options, Instrumentation instrumentation) {
        try {
            Settings settings = Settings.read(System.getenv()).orElse(null);
            if (settings != null) {
                Recorder.start(settings);
                instrumentation.addTransformer(new Transformer());
            }
        } catch (IllegalArgumentException mistake) {
            Host.warn("not recording: " + mistake.getMessage());
        }
    }
}
