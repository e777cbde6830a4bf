package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/prometheus/procfs"
)

const mib = 1 << 20

// peakRSS returns Linux's high-water mark in MiB, which counts the program's own code too.
func peakRSS(pid int) (float64, error) {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return 0, err
	}
	status, err := process.NewStatus()
	if profiles != "" {
		fmt.Fprintf(os.Stderr, "Resident: %d MiB at the peak; now %d of code and %d of data\n",
			status.VmHWM/mib, status.RssFile/mib, status.RssAnon/mib)
	}
	return float64(status.VmHWM) / mib, err
}

// cpuDuring returns the seconds of CPU that the process uses while do runs.
func cpuDuring(pid int, do func() error) (float64, error) {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return 0, err
	}
	before, beforeErr := process.Stat()
	doErr := do()
	after, afterErr := process.Stat()
	return after.CPUTime() - before.CPUTime(), errors.Join(beforeErr, doErr, afterErr)
}

// readDuring returns the MiB that the process reads, from files and sockets, while do runs.
func readDuring(pid int, do func() error) (float64, error) {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return 0, err
	}
	before, beforeErr := process.IO()
	doErr := do()
	after, afterErr := process.IO()
	return float64(after.RChar-before.RChar) / mib, errors.Join(beforeErr, doErr, afterErr)
}
