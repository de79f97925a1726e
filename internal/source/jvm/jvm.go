// Package jvm samples the stacks of a running JVM. The jar built from the folder java
// only reports what the threads do. Which of that is a request's is decided here.
package jvm

import (
	"context"
	_ "embed"
	"io"

	"github.com/gaprof/gaprof/internal/source"
)

//go:generate go test -run TestJarIsBuiltFromTheSource -update .

// Jar is the sampler, for -javaagent.
//
//go:embed gaprof.jar
var Jar []byte

// enable is how to start a JVM that gaprof cannot attach to.
const enable = "write the sampler with `gaprof jar`, start the app with -javaagent:gaprof.jar=127.0.0.1:7171, and set `jvm: http://127.0.0.1:7171`"

// Dial attaches to a process, or connects to a side port. Its errors name the one line that would enable it.
func Dial(ctx context.Context, c source.Config) (source.Sampler, error) {
	var conn io.ReadWriteCloser
	var err error
	if c.PID != 0 {
		conn, err = attach(ctx, c.PID)
	} else {
		conn, err = connect(ctx, c.Address, c.Token)
	}
	if err != nil {
		return nil, err
	}
	return open(ctx, conn, c)
}
