package gaprof;

import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadInfo;
import java.lang.management.ThreadMXBean;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;

/** Threads reports the stacks that may have changed. Taking a stack stops the JVM, and reading a CPU clock does not. */
final class Threads {
    private static final int MAX_DEPTH = 2048;
    /** Windows counts a thread's CPU time in steps of 16 ms, so there its clock may stand while it runs. */
    private static final boolean COARSE = System.getProperty("os.name", "").startsWith("Windows");

    private final ThreadMXBean bean = ManagementFactory.getThreadMXBean();
    private final Events events;
    private Map<Long, Long> clocks = new HashMap<>();

    Threads(Events events) {
        this.events = events;
    }

    /** Reports whether the JVM has threads that carry virtual ones. They come with the first, and outlast the last by 30 s. */
    static boolean haveCarriers() {
        ThreadGroup root = Thread.currentThread().getThreadGroup();
        while (root.getParent() != null) {
            root = root.getParent();
        }
        ThreadGroup[] groups = new ThreadGroup[root.activeGroupCount() + 1];
        return Arrays.stream(groups, 0, root.enumerate(groups))
                .anyMatch(group -> group.getName().equals("CarrierThreads") && group.activeCount() > 0);
    }

    void look() throws IOException {
        long[] ids = bean.getAllThreadIds();
        Map<Long, Long> now = new HashMap<>(2 * ids.length);
        int moved = 0;
        for (long id : ids) {
            if (id != Thread.currentThread().getId()) {
                long clock = COARSE || !bean.isThreadCpuTimeSupported() ? -1 : bean.getThreadCpuTime(id);
                Long before = clocks.remove(id);
                now.put(id, clock);
                if (clock < 0 || before == null || before != clock) {
                    ids[moved++] = id;
                }
            }
        }
        for (long id : clocks.keySet()) {
            events.gone(id);
        }
        clocks = now;
        if (moved == 0) {
            return;
        }
        ThreadInfo[] infos = bean.getThreadInfo(Arrays.copyOf(ids, moved), MAX_DEPTH);
        for (int i = 0; i < moved; i++) {
            if (infos[i] == null) {
                events.gone(ids[i]);
            } else if (!infos[i].getThreadName().startsWith("gaprof-")) {
                StackTraceElement[] stack = infos[i].getStackTrace();
                Thread.State state = infos[i].getThreadState();
                boolean isNative = state == Thread.State.RUNNABLE && stack.length > 0 && stack[0].isNativeMethod();
                events.thread(ids[i], isNative ? "NATIVE" : state.name(), stack);
            }
        }
    }
}
