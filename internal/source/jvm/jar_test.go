package jvm

import (
	"archive/zip"
	"bytes"
	"flag"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/gaprof/gaprof/internal/testbed/need"
)

var update = flag.Bool("update", false, "rebuild gaprof.jar")

const manifest = "Manifest-Version: 1.0\nPremain-Class: gaprof.Agent\nAgent-Class: gaprof.Agent\nBuild-Jdk-Spec: "

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// tool runs a program of the JDK, which starts sooner without its optimising compiler.
func tool(t testing.TB, name string, args ...string) string {
	t.Helper()
	output, err := exec.Command(need.Program(t, name), append([]string{"-J-XX:TieredStopAtLevel=1"}, args...)...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", name, err, output)
	}
	return string(output)
}

// build makes the jar, which holds its own source. The classes run on Java 8, and so may call nothing newer.
func build(t *testing.T) []byte {
	dir := t.TempDir()
	if err := os.CopyFS(filepath.Join(dir, "gaprof"), os.DirFS("java")); err != nil {
		t.Fatal(err)
	}
	flags := []string{"-version", "-source", "8", "-target", "8", "-Xlint:all,-options,-try", "-Werror", "-d", dir}
	version := regexp.MustCompile(`javac (\d+)`).FindStringSubmatch(tool(t, "javac", append(flags, must(filepath.Glob("java/*.java"))...)...))
	var jar bytes.Buffer
	archive := zip.NewWriter(&jar)
	add := func(name string, content []byte) {
		// 0x21 is the first day that a zip file can name.
		must(must(archive.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Deflate, ModifiedDate: 0x21})).Write(content)) //nolint:staticcheck // Modified would add a field
	}
	add("META-INF/MANIFEST.MF", []byte(manifest+version[1]+"\n"))
	for _, name := range must(fs.Glob(os.DirFS(dir), "gaprof/*")) {
		add(name, must(os.ReadFile(filepath.Join(dir, name))))
	}
	must(0, archive.Close())
	return jar.Bytes()
}

// listing disassembles a jar, without the numbers of constants, which a patch of javac may change.
func listing(t *testing.T, jar []byte) string {
	file := filepath.Join(t.TempDir(), "gaprof.jar")
	must(0, os.WriteFile(file, jar, 0o600))
	args := []string{"-p", "-c", "-constants", "-cp", file}
	for _, name := range must(fs.Glob(unzip(jar), "*/*.class")) {
		args = append(args, strings.TrimSuffix(name, ".class"))
	}
	return regexp.MustCompile(`#\d+ *`).ReplaceAllString(tool(t, "javap", args...), "")
}

func unzip(jar []byte) *zip.Reader { return must(zip.NewReader(bytes.NewReader(jar), int64(len(jar)))) }

func TestJarIsBuiltFromTheSource(t *testing.T) {
	t.Parallel()
	if *update {
		must(0, os.WriteFile("gaprof.jar", build(t), 0o644))
		return
	}
	const stale = "gaprof.jar is out of date; run go generate ./internal/source/jvm"
	for _, file := range must(filepath.Glob("java/*.java")) {
		packed, _ := fs.ReadFile(unzip(Jar), "gaprof/"+filepath.Base(file))
		if !bytes.Equal(packed, bytes.ReplaceAll(must(os.ReadFile(file)), []byte("\r\n"), []byte("\n"))) {
			t.Fatalf("%s has changed: %s", file, stale)
		}
	}
	fresh := build(t)
	has, want := must(fs.ReadFile(unzip(Jar), "META-INF/MANIFEST.MF")), must(fs.ReadFile(unzip(fresh), "META-INF/MANIFEST.MF"))
	if !bytes.HasPrefix(has, []byte(manifest)) || len(unzip(Jar).File) != len(unzip(fresh).File) {
		t.Fatal(stale)
	}
	if !bytes.Equal(has, want) {
		need.Missing(t, "comparing the classes needs the javac of Java "+strings.TrimSpace(string(has[len(manifest):])))
	}
	if !bytes.Equal(Jar, fresh) && listing(t, Jar) != listing(t, fresh) {
		t.Fatal(stale)
	}
}
