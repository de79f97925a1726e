package gaprof;

import com.sun.management.HotSpotDiagnosticMXBean;
import java.io.IOException;
import java.io.InputStream;
import java.lang.instrument.Instrumentation;
import java.lang.management.ManagementFactory;
import java.net.InetAddress;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.ThreadLocalRandom;
import java.util.jar.Attributes;
import java.util.jar.JarFile;

/**
 * Session serves one gaprof, on one thread, and ends with its connection. gaprof sends
 * single bytes: 'b' begins a window, 'r' one with a flight recording, and 'e' ends it.
 * Each is answered, after the events that it causes, by one that says "done".
 */
public final class Session {
    /** At 2 ms, the least gap that makes a finding by default holds four samples. */
    private static final int TICK_MILLIS = 2;
    /** A pause lasts four times as long as the last look, up to this. That bounds what deep stacks cost. */
    private static final int MAX_TICK_MILLIS = 20;
    /** Sampling stops after this long, since a client can vanish without closing its connection. */
    private static final long MAX_WINDOW_NANOS = 30 * 60 * 1_000_000_000L;

    private final Socket socket;
    private final Events events;
    private final Threads threads;
    /** Null unless a flight recording is running. */
    private Flight flight;

    interface Job {
        void run() throws Exception;
    }

    Session(Socket socket, Instrumentation jvm) throws IOException {
        this.socket = socket;
        events = new Events(socket.getOutputStream(), jvm);
        threads = new Threads(events);
    }

    /** Serves the gaprof that listens on a loopback port, and then closes the loader of these classes. */
    public static void callBack(int port, String nonce, Instrumentation jvm, AutoCloseable loader) throws IOException {
        Socket connected = new Socket(InetAddress.getByName("127.0.0.1"), port);
        spawn("gaprof-sampler", () -> {
            try (AutoCloseable classes = loader; Socket socket = connected) {
                socket.getOutputStream().write(nonce.getBytes(StandardCharsets.UTF_8));
                new Session(socket, jvm).serve();
            }
        });
    }

    /** Runs a job on a thread that neither keeps the app alive nor reaches its handler of uncaught errors. */
    static void spawn(String name, Job job) {
        Thread thread = new Thread(() -> {
            try {
                job.run();
            } catch (IOException e) {
                // The client has gone.
            } catch (Throwable e) {
                System.err.println("gaprof: the sampler stopped: " + e);
            }
        }, name);
        thread.setDaemon(true);
        thread.start();
    }

    void serve() throws IOException {
        socket.setTcpNoDelay(true);
        socket.setKeepAlive(true);
        events.greeting(mainClass(), loopsHaveSafepoints());
        events.done();
        try {
            for (int command = await(); obey(command); ) {
                events.done();
                command = command == 'e' ? await() : sample();
            }
        } finally {
            if (flight != null) {
                flight.close();
            }
        }
    }

    private boolean obey(int command) throws IOException {
        switch (command) {
            case 'r':
                flight = flight == null ? new Flight() : flight;
                return obey('b');
            case 'b':
                threads.look();
                events.mark("begin");
                return true;
            case 'e':
                threads.look();
                if (flight != null) {
                    flight.report(events);
                    flight = null;
                }
                if (Threads.haveCarriers()) {
                    events.mark("virtual");
                }
                events.mark("end");
                return true;
            default:
                return false;
        }
    }

    private int await() throws IOException {
        socket.setSoTimeout(0);
        return socket.getInputStream().read();
    }

    /** Samples until the next command, and returns it. */
    private int sample() throws IOException {
        InputStream in = socket.getInputStream();
        long start = System.nanoTime();
        // A random first pause keeps requests shorter than a tick from always escaping. It counts as a whole one.
        int pause = 1 + ThreadLocalRandom.current().nextInt(TICK_MILLIS);
        for (long last = start - (TICK_MILLIS - pause) * 1_000_000L; last - start < MAX_WINDOW_NANOS; ) {
            try {
                socket.setSoTimeout(pause);
                return in.read();
            } catch (SocketTimeoutException due) {
                long before = System.nanoTime();
                threads.look();
                long now = System.nanoTime();
                events.tick(now - last);
                last = now;
                pause = (int) Math.max(TICK_MILLIS, Math.min(MAX_TICK_MILLIS, 4 * (now - before) / 1_000_000));
            }
        }
        return -1;
    }

    private static String mainClass() {
        String command = System.getProperty("sun.java.command", "");
        String path = System.getProperty("java.class.path", "");
        if (path.isEmpty() || !command.startsWith(path)) {
            return command.split(" ")[0];
        }
        try (JarFile jar = new JarFile(path)) {
            Attributes manifest = jar.getManifest().getMainAttributes();
            String started = manifest.getValue("Start-Class");
            return started != null ? started : manifest.getValue("Main-Class");
        } catch (IOException | RuntimeException e) {
            return "";
        }
    }

    private static boolean loopsHaveSafepoints() {
        try {
            return Boolean.parseBoolean(ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class)
                    .getVMOption("UseCountedLoopSafepoints").getValue());
        } catch (RuntimeException | LinkageError notHotSpot) {
            return true;
        }
    }
}
