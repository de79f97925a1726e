package gaprof;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.lang.instrument.Instrumentation;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.security.MessageDigest;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.Semaphore;

/** SidePort upgrades HTTP connections to sessions. A web page cannot ask for that upgrade. */
final class SidePort {
    private static final String PROTOCOL = "gaprof-jvm/1";
    private static final int MAX_CLIENTS = 16;
    private static final int MAX_HEAD_BYTES = 8192;
    private static final int HEAD_MILLIS = 5000;

    private SidePort() {}

    static void open(String address, Instrumentation jvm) throws IOException {
        if (address == null || !address.matches("(.*:)?\\d{1,5}")) {
            throw new IOException("give an address, as in -javaagent:gaprof.jar=127.0.0.1:7171");
        }
        int colon = address.lastIndexOf(':');
        InetAddress host = InetAddress.getByName(colon < 0 ? "127.0.0.1" : colon == 0 ? "0.0.0.0" : address.substring(0, colon));
        String token = System.getenv().getOrDefault("GAPROF_AGENT_TOKEN", "");
        if (token.isEmpty() && !host.isLoopbackAddress()) {
            throw new IOException(address + " is not loopback, so GAPROF_AGENT_TOKEN must be set");
        }
        ServerSocket port = new ServerSocket(Integer.parseInt(address.substring(colon + 1)), 0, host);
        Semaphore room = new Semaphore(MAX_CLIENTS);
        Session.spawn("gaprof-port", () -> {
            for (;;) {
                room.acquire();
                Socket client = port.accept();
                Session.spawn("gaprof-sampler", () -> {
                    try (Socket socket = client) {
                        if (admit(socket, token)) {
                            new Session(socket, jvm).serve();
                        }
                    } finally {
                        room.release();
                    }
                });
            }
        });
    }

    private static boolean admit(Socket socket, String token) throws IOException {
        Map<String, String> headers = headers(socket);
        String status = "101 Switching Protocols";
        if (!PROTOCOL.equals(headers.get("upgrade"))) {
            status = "426 Upgrade Required";
        } else if (!token.isEmpty() && !MessageDigest.isEqual(
                headers.getOrDefault("authorization", "").getBytes(UTF_8), ("Bearer " + token).getBytes(UTF_8))) {
            status = "401 Unauthorized";
        }
        socket.getOutputStream().write(
                ("HTTP/1.1 " + status + "\r\nConnection: Upgrade\r\nUpgrade: " + PROTOCOL + "\r\n\r\n").getBytes(UTF_8));
        return status.startsWith("101");
    }

    private static Map<String, String> headers(Socket socket) throws IOException {
        socket.setSoTimeout(HEAD_MILLIS);
        long deadline = System.nanoTime() + HEAD_MILLIS * 1_000_000L;
        InputStream in = socket.getInputStream();
        byte[] head = new byte[MAX_HEAD_BYTES];
        int size = 0;
        while (size < 4 || head[size - 1] != '\n' || head[size - 3] != '\n') {
            if (size == head.length || System.nanoTime() - deadline > 0 || in.read(head, size++, 1) < 0) {
                throw new IOException("no HTTP request");
            }
        }
        Map<String, String> headers = new HashMap<>();
        for (String line : new String(head, 0, size, UTF_8).split("\r\n")) {
            String[] field = line.split(":", 2);
            if (field.length == 2) {
                headers.put(field[0].toLowerCase(Locale.ROOT), field[1].trim());
            }
        }
        return headers;
    }
}
