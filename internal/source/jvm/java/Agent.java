package gaprof;

import java.io.File;
import java.lang.instrument.Instrumentation;
import java.net.URL;
import java.net.URLClassLoader;

/** Agent is where the JVM enters the jar. Only this class stays loaded after an attach. */
public final class Agent {
    private Agent() {}

    /** Starts the side port, for -javaagent. It never keeps the app from starting. */
    public static void premain(String address, Instrumentation jvm) {
        try {
            SidePort.open(address == null || address.isEmpty() ? System.getenv("GAPROF_AGENT") : address, jvm);
        } catch (Exception | LinkageError e) {
            System.err.println("gaprof: the sampler is off: " + e);
        }
    }

    /**
     * Calls back the gaprof that attached. The argument is "PORT,NONCE,JAR". Each attach
     * gets a class loader of its own, so that a newer gaprof never meets an older one's classes.
     */
    public static void agentmain(String argument, Instrumentation jvm) throws Exception {
        String[] parts = argument.split(",", 3);
        URL[] jar = {new File(parts[2]).toURI().toURL()};
        URLClassLoader loader = new URLClassLoader(jar, ClassLoader.getSystemClassLoader().getParent());
        loader.loadClass("gaprof.Session")
                .getMethod("callBack", int.class, String.class, Instrumentation.class, AutoCloseable.class)
                .invoke(null, Integer.parseInt(parts[0]), parts[1], jvm, loader);
    }
}
