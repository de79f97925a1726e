package main

import (
	"io"
	"os"
	"os/exec"
	"runtime"
)

// asHog, in its environment, makes the program a CPU hog.
const asHog = "GAPROF_SUITE_HOG"

// startHog starts a process that keeps every processor busy until stop is called.
func startHog() (stop func(), err error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	command := exec.Command(program)
	command.Env = append(os.Environ(), asHog+"=1")
	input, err := command.StdinPipe()
	if err != nil {
		return nil, err
	}
	return func() {
		_ = input.Close()
		_ = command.Wait()
	}, command.Start()
}

// hog spins until its input ends, and so never outlives its parent.
func hog() {
	for range runtime.NumCPU() {
		go func() {
			for { //nolint:revive,staticcheck // spinning is its job
			}
		}()
	}
	_, _ = io.Copy(io.Discard, os.Stdin)
	os.Exit(0)
}
