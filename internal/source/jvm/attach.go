package jvm

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/gaprof/gaprof/internal/fault"
	"github.com/gaprof/gaprof/internal/source"
)

// attachTimeout is generous, since jcmd is a JVM itself and waits 10 s for a response.
const attachTimeout = time.Minute

var hotSpot = source.Runtime{
	Key: "jvm", Name: "a JVM",
	Mapped: regexp.MustCompile(`/libjvm\.so\b`), Program: regexp.MustCompile(`(?i)^javaw?(\.exe)?$`),
}

// attach loads the sampler into a JVM. The sampler calls back, so the app opens no port.
func attach(ctx context.Context, pid int) (io.ReadWriteCloser, error) {
	ctx, cancel := context.WithTimeout(ctx, attachTimeout)
	defer cancel()
	jcmd, err := vet(ctx, pid)
	if err != nil {
		return nil, err
	}
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	jar, err := writeJar()
	if err != nil {
		return nil, fmt.Errorf("traces.jvm: cannot write the sampler: %w", err)
	}
	defer os.Remove(jar) // by then the JVM has it open
	nonce := rand.Text()
	// jcmd splits its arguments again, at spaces and equals signs.
	argument := fmt.Sprintf(`"%d,%s,%s"`, listener.Addr().(*net.TCPAddr).Port, nonce, jar)
	load := exec.CommandContext(ctx, jcmd, strconv.Itoa(pid), "JVMTI.agent_load", `"`+jar+`"`, argument)
	// The app's options, such as an agent or a debug port, are not for jcmd.
	load.Env = append(os.Environ(), "JAVA_TOOL_OPTIONS=-XX:TieredStopAtLevel=1")
	output, err := load.CombinedOutput()
	// jcmd exits 0 when the JVM refuses.
	if err != nil || !strings.Contains(string(output), "return code: 0") {
		return nil, fmt.Errorf("traces.jvm: cannot attach to process %d: %s; for a JVM in a container, of Java 8, or closed to attaching, %s", pid, complaint(output, err), enable)
	}
	conn, err := accept(listener, nonce)
	if err != nil {
		return nil, fmt.Errorf("traces.jvm: the sampler in process %d did not call back: %w; %s", pid, err, enable)
	}
	return conn, nil
}

// vet makes sure that the process will survive jcmd's SIGQUIT, and returns the jcmd to use.
func vet(ctx context.Context, pid int) (jcmd string, err error) {
	p, err := hotSpot.Find(ctx, pid)
	if err != nil {
		return "", err
	}
	if runtime.GOOS == "linux" {
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
		if err == nil {
			err = checkStatus(string(status), pid)
		}
		if err != nil {
			return "", err
		}
	}
	program, _ := p.ExeWithContext(ctx)
	for _, name := range []string{"jcmd", filepath.Join(filepath.Dir(program), "jcmd")} {
		if jcmd, err = exec.LookPath(name); err == nil {
			return jcmd, nil
		}
	}
	return "", errors.New("traces.jvm: attaching needs a JDK's jcmd on the PATH; without one, " + enable)
}

var (
	threadGroup = regexp.MustCompile(`(?m)^Tgid:\s*(\d+)`)
	// catchesQuit looks for bit 2 in the last digit of the mask.
	catchesQuit = regexp.MustCompile(`(?m)^SigCgt:\s*[0-9a-f]*[4-7c-f]$`)
)

func checkStatus(status string, pid int) error {
	if group := threadGroup.FindStringSubmatch(status); group != nil && group[1] != strconv.Itoa(pid) {
		return fault.Input("traces.jvm: %d is a thread; write `jvm: %s`", pid, group[1])
	}
	if strings.Contains(status, "SigCgt:") && !catchesQuit.MatchString(status) {
		return fmt.Errorf("traces.jvm: attaching could end process %d, which is still starting or runs with -Xrs; wait, or %s", pid, enable)
	}
	return nil
}

// writeJar leaves the jar where a JVM of another user can read it.
func writeJar() (string, error) {
	file, err := os.CreateTemp("", "gaprof-*.jar")
	if err != nil {
		return "", err
	}
	_, err = file.Write(Jar)
	if err = errors.Join(err, file.Chmod(0o644), file.Close()); err != nil {
		_ = os.Remove(file.Name())
	}
	return file.Name(), err
}

// accept returns the connection that starts with the nonce.
func accept(listener *net.TCPListener, nonce string) (net.Conn, error) {
	deadline := time.Now().Add(callTimeout)
	_ = listener.SetDeadline(deadline)
	for {
		conn, err := listener.Accept()
		if err != nil {
			return nil, err
		}
		_ = conn.SetDeadline(deadline)
		said := make([]byte, len(nonce))
		if _, err := io.ReadFull(conn, said); err == nil && string(said) == nonce {
			return conn, conn.SetDeadline(time.Time{})
		}
		_ = conn.Close()
	}
}

// complaint returns the line of jcmd's output that says what went wrong.
func complaint(output []byte, err error) string {
	for line := range strings.Lines(string(output)) {
		line = strings.TrimSpace(line)
		if line != "" && !strings.HasSuffix(line, ":") && !strings.HasPrefix(line, "Picked up") {
			return line
		}
	}
	return fmt.Sprint(err)
}
