package gaprof;

import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import javax.management.JMException;
import javax.management.ObjectName;
import jdk.jfr.FlightRecorder;
import jdk.jfr.Recording;
import jdk.jfr.consumer.RecordedEvent;
import jdk.jfr.consumer.RecordedFrame;
import jdk.jfr.consumer.RecordedThread;
import jdk.jfr.consumer.RecordingFile;

/** Flight is a flight recording of virtual threads, whose stacks ThreadMXBean does not give. */
final class Flight {
    private static final String SAMPLE = "jdk.ExecutionSample";
    private static final String[] WAITS = {"jdk.ThreadSleep", "jdk.ThreadPark", "jdk.SocketRead", "jdk.JavaMonitorEnter", "jdk.JavaMonitorWait"};
    private static final long MAX_BYTES = 64 << 20;

    private final Recording recording;
    private final Instant start;

    Flight() {
        if (!FlightRecorder.isInitialized()) {
            deepenStacks();
        }
        recording = new Recording();
        recording.setName("gaprof");
        recording.setMaxSize(MAX_BYTES);
        recording.enable(SAMPLE).withPeriod(Duration.ofMillis(2));
        for (String wait : WAITS) {
            recording.enable(wait).withStackTrace().withoutThreshold();
        }
        recording.start();
        start = Instant.now();
    }

    /** The default of 64 frames cuts most stacks of a web framework. It can be changed only before the first recording. */
    private static void deepenStacks() {
        try {
            ManagementFactory.getPlatformMBeanServer().invoke(new ObjectName("com.sun.management:type=DiagnosticCommand"),
                    "jfrConfigure", new Object[] {new String[] {"stackdepth=512"}}, new String[] {String[].class.getName()});
        } catch (JMException e) {
            // Shallow stacks still hold the method to blame.
        }
    }

    /** Ends the recording, and reports what it holds. */
    void report(Events events) throws IOException {
        recording.stop();
        Path file = Files.createTempFile("gaprof-", ".jfr");
        try {
            recording.dump(file);
            try (RecordingFile recorded = new RecordingFile(file)) {
                while (recorded.hasMoreEvents()) {
                    report(recorded.readEvent(), events);
                }
            }
        } finally {
            close();
            Files.delete(file);
        }
    }

    private void report(RecordedEvent event, Events events) throws IOException {
        boolean isSample = event.getEventType().getName().equals(SAMPLE);
        RecordedThread thread = isSample ? event.getThread("sampledThread") : event.getThread();
        // A wait that began before the window is not the request's.
        if (thread == null || !thread.hasField("virtual") || !thread.getBoolean("virtual")
                || event.getStackTrace() == null || event.getStartTime().isBefore(start)) {
            return;
        }
        events.recorded(isSample ? 0 : Math.max(1, event.getDuration().toNanos()),
                event.getStackTrace().getFrames().stream().map(Flight::element).toArray(StackTraceElement[]::new));
    }

    private static StackTraceElement element(RecordedFrame frame) {
        return new StackTraceElement(frame.getMethod().getType().getName(), frame.getMethod().getName(), null, frame.getLineNumber());
    }

    void close() {
        recording.close();
    }
}
